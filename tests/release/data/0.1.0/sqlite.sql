BEGIN TRANSACTION;
CREATE TABLE pipeline_attempts (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	task_id INTEGER NOT NULL, 
	parent_id INTEGER, 
	job TEXT NOT NULL, 
	round INTEGER NOT NULL, 
	run_id INTEGER, 
	batch_id INTEGER, 
	reason TEXT NOT NULL, 
	outcome TEXT NOT NULL, 
	model TEXT NOT NULL, 
	strategy TEXT, 
	tool TEXT, 
	chunk_start INTEGER, 
	chunk_end INTEGER, 
	merge_stage INTEGER, 
	code TEXT, 
	status INTEGER, 
	served_model TEXT, 
	fingerprint TEXT, 
	max_output_tokens INTEGER, 
	input_tokens BIGINT, 
	output_tokens BIGINT, 
	cached_tokens BIGINT, 
	reasoning_tokens BIGINT, 
	cost DOUBLE, 
	latency_ms BIGINT, 
	late BOOLEAN DEFAULT 0 NOT NULL, 
	created_at DATETIME NOT NULL, 
	mends JSON, 
	message TEXT, 
	errors JSON, 
	reply TEXT, 
	reply_parts JSON, 
	accepted JSON
);
INSERT INTO "pipeline_attempts" VALUES(1,1,NULL,'feedback',1,1,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,990,37,0,0,0.001064,4,0,'2025-01-15 19:06:24.674774','[]',NULL,NULL,'{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL);
INSERT INTO "pipeline_attempts" VALUES(2,2,NULL,'feedback',1,1,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,991,37,0,0,0.001065,8,0,'2025-01-15 19:06:24.705701','[]',NULL,NULL,'{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL);
INSERT INTO "pipeline_attempts" VALUES(3,6,NULL,'feedback',1,1,NULL,'first','contract_error','openai:sim','native',NULL,NULL,NULL,NULL,'schema_violation',200,'sim','fp_simulator',4096,992,33,0,0,0.001058,14,0,'2025-01-15 19:06:24.730050','[]','/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"','[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]','{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL);
INSERT INTO "pipeline_attempts" VALUES(4,3,NULL,'feedback',1,1,NULL,'first','contract_error','openai:sim','native',NULL,NULL,NULL,NULL,'schema_violation',200,'sim','fp_simulator',4096,988,33,0,0,0.001054,28,0,'2025-01-15 19:06:24.730050','[]','/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"','[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]','{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL);
INSERT INTO "pipeline_attempts" VALUES(5,4,NULL,'feedback',1,1,NULL,'first','contract_error','openai:sim','native',NULL,NULL,NULL,NULL,'schema_violation',200,'sim','fp_simulator',4096,989,33,0,0,0.001055,27,0,'2025-01-15 19:06:24.730050','[]','/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"','[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]','{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL);
INSERT INTO "pipeline_attempts" VALUES(6,5,NULL,'feedback',1,1,NULL,'first','refused','openai:sim','native',NULL,NULL,NULL,NULL,'refused',200,'sim','fp_simulator',4096,988,6,0,0,0.001,42,0,'2025-01-15 19:06:24.744881','[]','The model refused: I cannot help with that.','[]','I cannot help with that.','{"finish":"refusal"}',NULL);
INSERT INTO "pipeline_attempts" VALUES(7,6,3,'feedback',1,1,NULL,'repair','contract_error','openai:sim','native',NULL,NULL,NULL,NULL,'schema_violation',200,'sim','fp_simulator',4096,1062,33,0,0,0.001128,22,0,'2025-01-15 19:06:24.744881','[]','/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"','[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]','{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL);
INSERT INTO "pipeline_attempts" VALUES(8,3,4,'feedback',1,1,NULL,'repair','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,1058,37,0,0,0.001132,17,0,'2025-01-15 19:06:24.744881','[]',NULL,NULL,'{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL);
INSERT INTO "pipeline_attempts" VALUES(9,7,NULL,'feedback',1,1,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,990,37,0,0,0.001064,38,0,'2025-01-15 19:06:24.744881','[]',NULL,NULL,'{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL);
INSERT INTO "pipeline_attempts" VALUES(10,4,5,'feedback',1,1,NULL,'repair','contract_error','openai:sim','native',NULL,NULL,NULL,NULL,'schema_violation',200,'sim','fp_simulator',4096,1059,33,0,0,0.001125,16,0,'2025-01-15 19:06:24.744881','[]','/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"','[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]','{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL);
INSERT INTO "pipeline_attempts" VALUES(11,9,NULL,'news',1,2,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,1057,40,0,0,0.001137,3,0,'2025-01-15 19:06:25.028939','[]',NULL,NULL,'{"entities": [{"name": "林知远", "type": "person", "aliases": []}, {"name": "Quillon", "type": "organization", "aliases": []}], "summary": "Some news."}','{"null_means_absent":true}',NULL);
INSERT INTO "pipeline_attempts" VALUES(12,10,NULL,'news',1,2,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,1049,11,0,0,0.001071,2,0,'2025-01-15 19:06:25.047818','[]',NULL,NULL,'{"entities": [], "summary": "Some news."}','{"null_means_absent":true}',NULL);
INSERT INTO "pipeline_attempts" VALUES(13,11,NULL,'notes',1,3,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,190,19,0,0,0.000228,5,0,'2025-01-15 19:06:25.209873','[]',NULL,NULL,'{"said": "A short note.", "length": 13, "share": 0.25, "day": "2024-02-29"}',NULL,NULL);
INSERT INTO "pipeline_attempts" VALUES(14,12,NULL,'notes',1,3,NULL,'first','ok','openai:sim','native',NULL,0,84,0,NULL,200,'sim','fp_simulator',4096,208,21,0,0,0.00025,4,0,'2025-01-15 19:06:25.220342','[]',NULL,NULL,'{"said": "This is sentence 0 o", "length": 84, "share": 0.25, "day": "2024-02-29"}',NULL,'[{"said":"This is sentence 0 o","length":84,"share":0.25,"day":"2024-02-29"},[],[]]');
INSERT INTO "pipeline_attempts" VALUES(15,12,NULL,'notes',1,3,NULL,'first','ok','openai:sim','native',NULL,73,168,0,NULL,200,'sim','fp_simulator',4096,210,21,0,0,0.000252,8,0,'2025-01-15 19:06:25.225467','[]',NULL,NULL,'{"said": "2 of many. This is s", "length": 95, "share": 0.25, "day": "2024-02-29"}',NULL,'[{"said":"2 of many. This is s","length":95,"share":0.25,"day":"2024-02-29"},[],[]]');
INSERT INTO "pipeline_attempts" VALUES(16,12,NULL,'notes',1,3,NULL,'first','ok','openai:sim','native',NULL,157,251,0,NULL,200,'sim','fp_simulator',4096,210,21,0,0,0.000252,9,0,'2025-01-15 19:06:25.230505','[]',NULL,NULL,'{"said": "5 of many. This is s", "length": 94, "share": 0.25, "day": "2024-02-29"}',NULL,'[{"said":"5 of many. This is s","length":94,"share":0.25,"day":"2024-02-29"},[],[]]');
INSERT INTO "pipeline_attempts" VALUES(17,12,16,'notes',1,3,NULL,'merge','ok','openai:sim','native',NULL,0,168,1,NULL,200,'sim','fp_simulator',4096,206,22,0,0,0.00025,4,0,'2025-01-15 19:06:25.234609','[]',NULL,NULL,'{"said": "{\"said\":\"This is sen", "length": 87, "share": 0.25, "day": "2024-02-29"}',NULL,'[{"said":"{\"said\":\"This is sen","length":87,"share":null,"day":null},[],[]]');
INSERT INTO "pipeline_attempts" VALUES(18,12,17,'notes',1,3,NULL,'merge','ok','openai:sim','native',NULL,0,251,2,NULL,200,'sim','fp_simulator',4096,207,23,0,0,0.000253,3,0,'2025-01-15 19:06:25.239048','[]',NULL,NULL,'{"said": "{\"said\":\"{\\\"said\\\":\\", "length": 90, "share": 0.25, "day": "2024-02-29"}',NULL,'[{"said":"{\"said\":\"{\\\"said\\\":\\","length":90,"share":null,"day":null},[],[]]');
INSERT INTO "pipeline_attempts" VALUES(19,13,NULL,'thanks',1,4,NULL,'first','tool_calls','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,257,5,0,0,0.000267,3,0,'2025-01-15 19:06:25.449880','[]',NULL,NULL,'{"to": "ann"}','{"text":"","tool_calls":[["call_000019","send","{\"to\": \"ann\"}"]]}',NULL);
INSERT INTO "pipeline_attempts" VALUES(20,13,19,'thanks',1,4,NULL,'tool','tool_result','openai:sim',NULL,'send',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,19,0,'2025-01-15 19:06:25.470082','[]',NULL,NULL,'Sent.','{"answers":["call_000019","send","{\"to\": \"ann\"}"]}',NULL);
INSERT INTO "pipeline_attempts" VALUES(21,13,20,'thanks',1,4,NULL,'continue','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,258,16,0,0,0.00029,10,0,'2025-01-15 19:06:25.479122','[]',NULL,NULL,'{"said": "ann", "length": 3, "share": 0.25, "day": "2024-02-29"}',NULL,NULL);
INSERT INTO "pipeline_attempts" VALUES(22,14,NULL,'reviews',1,5,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,189,18,0,0,0.000225,3,0,'2025-01-15 19:06:25.653878','[]',NULL,NULL,'{"said": "Review r1.", "length": 10, "share": 0.25, "day": "2024-02-29"}',NULL,NULL);
INSERT INTO "pipeline_attempts" VALUES(23,15,NULL,'reviews',1,5,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,189,18,0,0,0.000225,3,0,'2025-01-15 19:06:25.666915','[]',NULL,NULL,'{"said": "Review r2.", "length": 10, "share": 0.25, "day": "2024-02-29"}',NULL,NULL);
CREATE TABLE pipeline_batches (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job TEXT NOT NULL, 
	job_version TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	state TEXT NOT NULL, 
	run_id INTEGER NOT NULL, 
	model TEXT NOT NULL, 
	policy JSON NOT NULL, 
	provider_id TEXT, 
	requests BIGINT DEFAULT 0 NOT NULL, 
	tokens BIGINT DEFAULT 0 NOT NULL, 
	tokens_ahead BIGINT DEFAULT 0 NOT NULL, 
	outcome TEXT, 
	reserved DOUBLE DEFAULT 0 NOT NULL, 
	cost DOUBLE DEFAULT 0 NOT NULL, 
	budget TEXT, 
	created_at DATETIME NOT NULL
);
INSERT INTO "pipeline_batches" VALUES(1,'batched','180b252772114993','pipeline-b8d51073e47d8c689110c7e0','pending',6,'openai:sim','[[["openai:sim", "native", 4096, null, true, false]], 1]','batch_000025',3,555,0,NULL,0.0131205,0.0,NULL,'2025-01-15 19:06:25.831345');
CREATE TABLE pipeline_budgets (
	name TEXT NOT NULL, 
	used DOUBLE DEFAULT 0 NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE pipeline_cursors (
	job TEXT NOT NULL, 
	source TEXT NOT NULL, 
	position TEXT NOT NULL, 
	PRIMARY KEY (job, source)
);
INSERT INTO "pipeline_cursors" VALUES('reviews','SOURCE-KEY','{"reached": "20000", "since": null, "is_time": false, "reading": "a2a23bee999a3d7f7e582a1bb0d9afaa"}');
CREATE TABLE pipeline_documents (
	job TEXT NOT NULL, 
	id TEXT NOT NULL, 
	task_id INTEGER NOT NULL, 
	text_hash TEXT NOT NULL, 
	resolved BOOLEAN DEFAULT 0 NOT NULL, 
	created_at DATETIME NOT NULL, 
	fields JSON NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (job, id)
);
INSERT INTO "pipeline_documents" VALUES('feedback','007',1,'cca31fbf26b100a0bdcd28be09d080a2',0,'2025-01-15 19:06:24.625895','{"shop":"北京","stars":2}','It''s late.
Again.');
INSERT INTO "pipeline_documents" VALUES('feedback','twin',1,'cca31fbf26b100a0bdcd28be09d080a2',0,'2025-01-15 19:06:24.625895','{}','It''s late.
Again.');
INSERT INTO "pipeline_documents" VALUES('feedback','中文',2,'1a69c7db99f3a5b48390d188c5cf6e02',0,'2025-01-15 19:06:24.625895','{}','送货很快。🙂');
INSERT INTO "pipeline_documents" VALUES('feedback','repaired',3,'df771aa9da409c8004fd944d282f5788',0,'2025-01-15 19:06:24.625895','{}','Wrong once.');
INSERT INTO "pipeline_documents" VALUES('feedback','invalid',4,'4f8d0019b7438463bf07724b3b1facfa',0,'2025-01-15 19:06:24.625895','{}','Wrong always.');
INSERT INTO "pipeline_documents" VALUES('feedback','refused',5,'497486abbe794f6217b484e9a4550875',0,'2025-01-15 19:06:24.625895','{}','Refuse this.');
INSERT INTO "pipeline_documents" VALUES('feedback','resolved',8,'609208b872dc1b080b584518e00e80fb',1,'2025-01-15 19:06:24.625895','{}','Wrong until a person looks.');
INSERT INTO "pipeline_documents" VALUES('feedback','963dc87a32a0a10b7887038dc0d51ff2',7,'963dc87a32a0a10b7887038dc0d51ff2',0,'2025-01-15 19:06:24.625895','{}','This row has no id.');
INSERT INTO "pipeline_documents" VALUES('news','n1',9,'1d23c924ed60b04139ee55576af713c0',0,'2025-01-15 19:06:24.962746','{}','🙂 林知远 left Quillon, and Quillon fell.');
INSERT INTO "pipeline_documents" VALUES('news','n2',10,'12d359c2c0f9b59f7b526fedb858e23d',0,'2025-01-15 19:06:24.962746','{}','Nothing happened.');
INSERT INTO "pipeline_documents" VALUES('notes','short',11,'fcb84bfb018c98da2771c3971adcbdc1',0,'2025-01-15 19:06:25.165876','{}','A short note.');
INSERT INTO "pipeline_documents" VALUES('notes','long',12,'10c2add3068c730d0f52553816e9a2b5',0,'2025-01-15 19:06:25.165876','{}','This is sentence 0 of many. This is sentence 1 of many. This is sentence 2 of many. This is sentence 3 of many. This is sentence 4 of many. This is sentence 5 of many. This is sentence 6 of many. This is sentence 7 of many. This is sentence 8 of many.');
INSERT INTO "pipeline_documents" VALUES('thanks','t1',13,'49915e0d7d4b402e3017d010bc1c0e83',0,'2025-01-15 19:06:25.393926','{}','ann');
INSERT INTO "pipeline_documents" VALUES('reviews','r1',14,'e53e543e00cc9bfc013d8adb1c033b26',0,'2025-01-15 19:06:25.611969','{"changed":10000}','Review r1.');
INSERT INTO "pipeline_documents" VALUES('reviews','r2',15,'d8337c4cee60632c62327f2f27ff83f6',0,'2025-01-15 19:06:25.611969','{"changed":20000}','Review r2.');
INSERT INTO "pipeline_documents" VALUES('batched','b0',16,'7c3f1911b3aca20ab3d8ba4c0073cf96',0,'2025-01-15 19:06:25.781879','{}','Batched text 0.');
INSERT INTO "pipeline_documents" VALUES('batched','b1',17,'4787b9daf85a9f38d397c9a56ffee225',0,'2025-01-15 19:06:25.781879','{}','Batched text 1.');
INSERT INTO "pipeline_documents" VALUES('batched','b2',18,'09d8b01ad2ea1ffc1a7d11d01a8b3085',0,'2025-01-15 19:06:25.781879','{}','Batched text 2.');
CREATE TABLE pipeline_earlier_texts (
	job TEXT NOT NULL, 
	document_id TEXT NOT NULL, 
	text_hash TEXT NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (job, document_id, text_hash)
);
CREATE TABLE pipeline_effects (
	job TEXT NOT NULL, 
	document_id TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	arguments TEXT NOT NULL, 
	result TEXT, 
	is_error BOOLEAN DEFAULT 0 NOT NULL, 
	started_at DATETIME NOT NULL, 
	PRIMARY KEY (job, document_id, tool, "key")
);
INSERT INTO "pipeline_effects" VALUES('thanks','t1','send','cde2c6fc07f7380c47e27c6f91748603','{"to":"ann"}','Sent.',0,'2025-01-15 19:06:25.444830');
CREATE TABLE pipeline_failures (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	task_id INTEGER NOT NULL, 
	round INTEGER NOT NULL, 
	attempt_id INTEGER, 
	run_id INTEGER, 
	job TEXT NOT NULL, 
	job_version TEXT NOT NULL, 
	model TEXT, 
	created_at DATETIME NOT NULL, 
	code TEXT NOT NULL, 
	path TEXT, 
	message TEXT NOT NULL, 
	errors JSON NOT NULL
);
INSERT INTO "pipeline_failures" VALUES(1,5,1,6,1,'feedback','3842a884ef6b5f1d','openai:sim','2025-01-15 19:06:24.744881','refused',NULL,'The model refused: I cannot help with that.','[]');
INSERT INTO "pipeline_failures" VALUES(2,6,1,7,1,'feedback','3842a884ef6b5f1d','openai:sim','2025-01-15 19:06:24.744881','schema_violation','/sentiment','/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"','[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]');
INSERT INTO "pipeline_failures" VALUES(3,4,1,10,1,'feedback','3842a884ef6b5f1d','openai:sim','2025-01-15 19:06:24.744881','schema_violation','/sentiment','/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"','[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]');
CREATE TABLE pipeline_jobs (
	name TEXT NOT NULL, 
	version TEXT NOT NULL, 
	model TEXT, 
	seq BIGINT DEFAULT 0 NOT NULL, 
	documents BIGINT DEFAULT 0 NOT NULL, 
	succeeded BIGINT DEFAULT 0 NOT NULL, 
	failed BIGINT DEFAULT 0 NOT NULL, 
	calls BIGINT DEFAULT 0 NOT NULL, 
	unpriced_calls BIGINT DEFAULT 0 NOT NULL, 
	input_tokens BIGINT DEFAULT 0 NOT NULL, 
	output_tokens BIGINT DEFAULT 0 NOT NULL, 
	cost DOUBLE DEFAULT 0 NOT NULL, 
	views JSON, 
	PRIMARY KEY (name)
);
INSERT INTO "pipeline_jobs" VALUES('feedback','3842a884ef6b5f1d','openai:sim',6,8,6,2,10,0,10107,319,1.0745000000000001078e-02,'{"extracted_feedback": [["document_id", "own", "pointer.document_id"], ["sentiment", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"sentiment\"'') = ''text'' THEN json_extract(result.record, ''$.\"sentiment\"'') END AS TEXT)"], ["key_issues", "json", "CASE WHEN json_type(result.record, ''$.\"key_issues\"'') IN (''array'', ''object'') THEN json_extract(result.record, ''$.\"key_issues\"'') WHEN json_type(result.record, ''$.\"key_issues\"'') IN (''true'', ''false'') THEN json_type(result.record, ''$.\"key_issues\"'') WHEN json_type(result.record, ''$.\"key_issues\"'') <> ''null'' THEN json_quote(json_extract(result.record, ''$.\"key_issues\"'')) END"], ["product", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"product\"'') = ''text'' THEN json_extract(result.record, ''$.\"product\"'') END AS TEXT)"], ["customer_priority", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"customer_priority\"'') = ''text'' THEN json_extract(result.record, ''$.\"customer_priority\"'') END AS TEXT)"], ["requires_followup", "boolean", "CAST(CASE WHEN json_type(result.record, ''$.\"requires_followup\"'') IN (''true'', ''false'') THEN json_extract(result.record, ''$.\"requires_followup\"'') END AS INT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_feedback__key_issues": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.key"], ["value", "text", "CAST(CASE WHEN item.type = ''text'' THEN item.value END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}');
INSERT INTO "pipeline_jobs" VALUES('news','50ae977110e5b9f9','openai:sim',2,2,2,0,2,0,2106,51,0.002208,'{"extracted_news": [["document_id", "own", "pointer.document_id"], ["entities", "json", "CASE WHEN json_type(result.record, ''$.\"entities\"'') IN (''array'', ''object'') THEN json_extract(result.record, ''$.\"entities\"'') WHEN json_type(result.record, ''$.\"entities\"'') IN (''true'', ''false'') THEN json_type(result.record, ''$.\"entities\"'') WHEN json_type(result.record, ''$.\"entities\"'') <> ''null'' THEN json_quote(json_extract(result.record, ''$.\"entities\"'')) END"], ["summary", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"summary\"'') = ''text'' THEN json_extract(result.record, ''$.\"summary\"'') END AS TEXT)"], ["language", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"language\"'') = ''text'' THEN json_extract(result.record, ''$.\"language\"'') END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_news__entities": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.key"], ["name", "text", "CAST(CASE WHEN json_type(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"name\"'') = ''text'' THEN json_extract(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"name\"'') END AS TEXT)"], ["type", "text", "CAST(CASE WHEN json_type(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"type\"'') = ''text'' THEN json_extract(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"type\"'') END AS TEXT)"], ["aliases", "json", "CASE WHEN json_type(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"aliases\"'') IN (''array'', ''object'') THEN json_extract(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"aliases\"'') WHEN json_type(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"aliases\"'') IN (''true'', ''false'') THEN json_type(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"aliases\"'') WHEN json_type(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"aliases\"'') <> ''null'' THEN json_quote(json_extract(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"aliases\"'')) END"], ["mentions", "integer", "CAST(CASE WHEN json_type(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"mentions\"'') IN (''integer'', ''real'') AND json_extract(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"mentions\"'') = CAST(json_extract(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"mentions\"'') AS INT) THEN json_extract(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"mentions\"'') END AS INT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}');
INSERT INTO "pipeline_jobs" VALUES('notes','180b252772114993','openai:sim',2,2,2,0,6,0,1231,127,0.001485,'{"extracted_notes": [["document_id", "own", "pointer.document_id"], ["said", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"said\"'') = ''text'' THEN json_extract(result.record, ''$.\"said\"'') END AS TEXT)"], ["length", "integer", "CAST(CASE WHEN json_type(result.record, ''$.\"length\"'') IN (''integer'', ''real'') AND json_extract(result.record, ''$.\"length\"'') = CAST(json_extract(result.record, ''$.\"length\"'') AS INT) THEN json_extract(result.record, ''$.\"length\"'') END AS INT)"], ["share", "number", "CAST(CASE WHEN json_type(result.record, ''$.\"share\"'') IN (''integer'', ''real'') THEN json_extract(result.record, ''$.\"share\"'') END AS REAL)"], ["day", "date", "CAST(CASE WHEN json_type(result.record, ''$.\"day\"'') = ''text'' AND date(json_extract(result.record, ''$.\"day\"''), ''+0 days'') = json_extract(result.record, ''$.\"day\"'') THEN json_extract(result.record, ''$.\"day\"'') END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}');
INSERT INTO "pipeline_jobs" VALUES('thanks','8f84cbd27d21b63d','openai:sim',1,1,1,0,2,0,515,21,0.000557,'{"extracted_thanks": [["document_id", "own", "pointer.document_id"], ["said", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"said\"'') = ''text'' THEN json_extract(result.record, ''$.\"said\"'') END AS TEXT)"], ["length", "integer", "CAST(CASE WHEN json_type(result.record, ''$.\"length\"'') IN (''integer'', ''real'') AND json_extract(result.record, ''$.\"length\"'') = CAST(json_extract(result.record, ''$.\"length\"'') AS INT) THEN json_extract(result.record, ''$.\"length\"'') END AS INT)"], ["share", "number", "CAST(CASE WHEN json_type(result.record, ''$.\"share\"'') IN (''integer'', ''real'') THEN json_extract(result.record, ''$.\"share\"'') END AS REAL)"], ["day", "date", "CAST(CASE WHEN json_type(result.record, ''$.\"day\"'') = ''text'' AND date(json_extract(result.record, ''$.\"day\"''), ''+0 days'') = json_extract(result.record, ''$.\"day\"'') THEN json_extract(result.record, ''$.\"day\"'') END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}');
INSERT INTO "pipeline_jobs" VALUES('reviews','180b252772114993','openai:sim',2,2,2,0,2,0,378,36,0.00045,'{"extracted_reviews": [["document_id", "own", "pointer.document_id"], ["said", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"said\"'') = ''text'' THEN json_extract(result.record, ''$.\"said\"'') END AS TEXT)"], ["length", "integer", "CAST(CASE WHEN json_type(result.record, ''$.\"length\"'') IN (''integer'', ''real'') AND json_extract(result.record, ''$.\"length\"'') = CAST(json_extract(result.record, ''$.\"length\"'') AS INT) THEN json_extract(result.record, ''$.\"length\"'') END AS INT)"], ["share", "number", "CAST(CASE WHEN json_type(result.record, ''$.\"share\"'') IN (''integer'', ''real'') THEN json_extract(result.record, ''$.\"share\"'') END AS REAL)"], ["day", "date", "CAST(CASE WHEN json_type(result.record, ''$.\"day\"'') = ''text'' AND date(json_extract(result.record, ''$.\"day\"''), ''+0 days'') = json_extract(result.record, ''$.\"day\"'') THEN json_extract(result.record, ''$.\"day\"'') END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}');
INSERT INTO "pipeline_jobs" VALUES('batched','180b252772114993',NULL,0,3,0,0,0,0,0,0,0.0,'{"extracted_batched": [["document_id", "own", "pointer.document_id"], ["said", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"said\"'') = ''text'' THEN json_extract(result.record, ''$.\"said\"'') END AS TEXT)"], ["length", "integer", "CAST(CASE WHEN json_type(result.record, ''$.\"length\"'') IN (''integer'', ''real'') AND json_extract(result.record, ''$.\"length\"'') = CAST(json_extract(result.record, ''$.\"length\"'') AS INT) THEN json_extract(result.record, ''$.\"length\"'') END AS INT)"], ["share", "number", "CAST(CASE WHEN json_type(result.record, ''$.\"share\"'') IN (''integer'', ''real'') THEN json_extract(result.record, ''$.\"share\"'') END AS REAL)"], ["day", "date", "CAST(CASE WHEN json_type(result.record, ''$.\"day\"'') = ''text'' AND date(json_extract(result.record, ''$.\"day\"''), ''+0 days'') = json_extract(result.record, ''$.\"day\"'') THEN json_extract(result.record, ''$.\"day\"'') END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}');
CREATE TABLE pipeline_quota_shares (
	quota TEXT NOT NULL, 
	run_id INTEGER NOT NULL, 
	busy_until DATETIME NOT NULL, 
	paused_until DATETIME NOT NULL, 
	pace DOUBLE, 
	PRIMARY KEY (quota, run_id)
);
CREATE TABLE pipeline_records (
	job TEXT NOT NULL, 
	document_id TEXT NOT NULL, 
	result_id INTEGER NOT NULL, 
	seq BIGINT NOT NULL, 
	PRIMARY KEY (job, document_id)
)
 WITHOUT ROWID

;
INSERT INTO "pipeline_records" VALUES('feedback','007',1,1);
INSERT INTO "pipeline_records" VALUES('feedback','963dc87a32a0a10b7887038dc0d51ff2',4,5);
INSERT INTO "pipeline_records" VALUES('feedback','repaired',3,4);
INSERT INTO "pipeline_records" VALUES('feedback','resolved',5,6);
INSERT INTO "pipeline_records" VALUES('feedback','twin',1,2);
INSERT INTO "pipeline_records" VALUES('feedback','中文',2,3);
INSERT INTO "pipeline_records" VALUES('news','n1',6,1);
INSERT INTO "pipeline_records" VALUES('news','n2',7,2);
INSERT INTO "pipeline_records" VALUES('notes','long',9,2);
INSERT INTO "pipeline_records" VALUES('notes','short',8,1);
INSERT INTO "pipeline_records" VALUES('reviews','r1',11,1);
INSERT INTO "pipeline_records" VALUES('reviews','r2',12,2);
INSERT INTO "pipeline_records" VALUES('thanks','t1',10,1);
CREATE TABLE pipeline_results (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	task_id INTEGER NOT NULL, 
	round INTEGER NOT NULL, 
	attempt_id INTEGER, 
	run_id INTEGER, 
	job TEXT NOT NULL, 
	job_version TEXT NOT NULL, 
	model TEXT, 
	created_at DATETIME NOT NULL, 
	record JSON NOT NULL, 
	warnings JSON NOT NULL, 
	spans JSON NOT NULL
);
INSERT INTO "pipeline_results" VALUES(1,1,1,1,1,'feedback','3842a884ef6b5f1d','openai:sim','2025-01-15 19:06:24.674774','{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}','[]','[]');
INSERT INTO "pipeline_results" VALUES(2,2,1,2,1,'feedback','3842a884ef6b5f1d','openai:sim','2025-01-15 19:06:24.705701','{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}','[]','[]');
INSERT INTO "pipeline_results" VALUES(3,3,1,8,1,'feedback','3842a884ef6b5f1d','openai:sim','2025-01-15 19:06:24.744881','{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}','[]','[]');
INSERT INTO "pipeline_results" VALUES(4,7,1,9,1,'feedback','3842a884ef6b5f1d','openai:sim','2025-01-15 19:06:24.744881','{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}','[]','[]');
INSERT INTO "pipeline_results" VALUES(5,8,1,NULL,NULL,'feedback','3842a884ef6b5f1d','person','2025-01-15 19:06:24.851404','{"sentiment":"neutral","key_issues":["late delivery"],"product":null,"customer_priority":"medium","requires_followup":true}','[]','[]');
INSERT INTO "pipeline_results" VALUES(6,9,1,11,2,'news','50ae977110e5b9f9','openai:sim','2025-01-15 19:06:25.028939','{"entities":[{"name":"林知远","type":"person","aliases":[],"mentions":1},{"name":"Quillon","type":"organization","aliases":[],"mentions":2}],"summary":"Some news.","language":"en"}','[]','[{"path":"/entities/0/name","start":2,"end":5},{"path":"/entities/1/name","start":11,"end":18},{"path":"/entities/1/name","start":24,"end":31}]');
INSERT INTO "pipeline_results" VALUES(7,10,1,12,2,'news','50ae977110e5b9f9','openai:sim','2025-01-15 19:06:25.047818','{"entities":[],"summary":"Some news.","language":"en"}','[{"path":"","code":"no_entities","message":"No entities were found."}]','[]');
INSERT INTO "pipeline_results" VALUES(8,11,1,13,3,'notes','180b252772114993','openai:sim','2025-01-15 19:06:25.209873','{"said":"A short note.","length":13,"share":0.25,"day":"2024-02-29"}','[]','[]');
INSERT INTO "pipeline_results" VALUES(9,12,1,18,3,'notes','180b252772114993','openai:sim','2025-01-15 19:06:25.239048','{"said":"{\"said\":\"{\\\"said\\\":\\","length":90,"share":0.25,"day":"2024-02-29"}','[]','[]');
INSERT INTO "pipeline_results" VALUES(10,13,1,21,4,'thanks','8f84cbd27d21b63d','openai:sim','2025-01-15 19:06:25.479122','{"said":"ann","length":3,"share":0.25,"day":"2024-02-29"}','[]','[]');
INSERT INTO "pipeline_results" VALUES(11,14,1,22,5,'reviews','180b252772114993','openai:sim','2025-01-15 19:06:25.653878','{"said":"Review r1.","length":10,"share":0.25,"day":"2024-02-29"}','[]','[]');
INSERT INTO "pipeline_results" VALUES(12,15,1,23,5,'reviews','180b252772114993','openai:sim','2025-01-15 19:06:25.666915','{"said":"Review r2.","length":10,"share":0.25,"day":"2024-02-29"}','[]','[]');
CREATE TABLE pipeline_runs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	command TEXT NOT NULL, 
	job TEXT, 
	model TEXT NOT NULL, 
	host TEXT NOT NULL, 
	pid INTEGER NOT NULL, 
	pid_space TEXT, 
	started_at DATETIME NOT NULL, 
	alive_until DATETIME NOT NULL, 
	finished_at DATETIME, 
	stopped TEXT, 
	commits BIGINT DEFAULT 0 NOT NULL, 
	succeeded BIGINT DEFAULT 0 NOT NULL, 
	failed BIGINT DEFAULT 0 NOT NULL, 
	calls BIGINT DEFAULT 0 NOT NULL, 
	cost DOUBLE DEFAULT 0 NOT NULL, 
	drawn DOUBLE DEFAULT 0 NOT NULL, 
	per_second DOUBLE DEFAULT 0 NOT NULL
);
INSERT INTO "pipeline_runs" VALUES(1,'run','feedback','openai:sim','host',1,NULL,'2025-01-15 19:06:24.638401','2025-01-15 19:06:24.765188','2025-01-15 19:06:24.765188',NULL,4,5,3,10,1.0745000000000001078e-02,0.0,0.0);
INSERT INTO "pipeline_runs" VALUES(2,'run','news','openai:sim','host',1,NULL,'2025-01-15 19:06:24.984462','2025-01-15 19:06:25.068556','2025-01-15 19:06:25.068556',NULL,2,2,0,2,0.002208,0.0,0.0);
INSERT INTO "pipeline_runs" VALUES(3,'run','notes','openai:sim','host',1,NULL,'2025-01-15 19:06:25.184765','2025-01-15 19:06:25.249763','2025-01-15 19:06:25.249763',NULL,6,2,0,6,0.001485,0.0,0.0);
INSERT INTO "pipeline_runs" VALUES(4,'run','thanks','openai:sim','host',1,NULL,'2025-01-15 19:06:25.408513','2025-01-15 19:06:25.493244','2025-01-15 19:06:25.493244',NULL,3,1,0,2,0.000557,0.0,0.0);
INSERT INTO "pipeline_runs" VALUES(5,'run','reviews','openai:sim','host',1,NULL,'2025-01-15 19:06:25.632013','2025-01-15 19:06:25.678243','2025-01-15 19:06:25.678243',NULL,2,2,0,2,0.00045,0.0,0.0);
INSERT INTO "pipeline_runs" VALUES(6,'run','batched','openai:sim','host',1,NULL,'2025-01-15 19:06:25.802176','2025-01-15 19:06:25.892747','2025-01-15 19:06:25.892747','batches_pending',0,0,0,0,0.0,0.0,0.0);
CREATE TABLE pipeline_schema_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT pipeline_schema_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "pipeline_schema_version" VALUES('0001');
CREATE TABLE pipeline_tasks (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job TEXT NOT NULL, 
	job_version TEXT NOT NULL, 
	text_hash TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	state TEXT NOT NULL, 
	priority INTEGER NOT NULL, 
	round INTEGER DEFAULT 1 NOT NULL, 
	first_round INTEGER DEFAULT 1 NOT NULL, 
	claim INTEGER DEFAULT 0 NOT NULL, 
	crashes INTEGER DEFAULT 0 NOT NULL, 
	solo_runs INTEGER DEFAULT 0 NOT NULL, 
	run_id INTEGER, 
	batch_id INTEGER, 
	lease_expires_at DATETIME, 
	queued_at DATETIME NOT NULL, 
	CONSTRAINT pipeline_tasks_lease CHECK ((state = 'running') = (lease_expires_at IS NOT NULL))
);
INSERT INTO "pipeline_tasks" VALUES(1,'feedback','3842a884ef6b5f1d','cca31fbf26b100a0bdcd28be09d080a2','','succeeded',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 19:06:24.625895');
INSERT INTO "pipeline_tasks" VALUES(2,'feedback','3842a884ef6b5f1d','1a69c7db99f3a5b48390d188c5cf6e02','','succeeded',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 19:06:24.625895');
INSERT INTO "pipeline_tasks" VALUES(3,'feedback','3842a884ef6b5f1d','df771aa9da409c8004fd944d282f5788','','succeeded',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 19:06:24.625895');
INSERT INTO "pipeline_tasks" VALUES(4,'feedback','3842a884ef6b5f1d','4f8d0019b7438463bf07724b3b1facfa','','failed',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 19:06:24.625895');
INSERT INTO "pipeline_tasks" VALUES(5,'feedback','3842a884ef6b5f1d','497486abbe794f6217b484e9a4550875','','failed',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 19:06:24.625895');
INSERT INTO "pipeline_tasks" VALUES(6,'feedback','3842a884ef6b5f1d','609208b872dc1b080b584518e00e80fb','','failed',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 19:06:24.625895');
INSERT INTO "pipeline_tasks" VALUES(7,'feedback','3842a884ef6b5f1d','963dc87a32a0a10b7887038dc0d51ff2','','succeeded',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 19:06:24.625895');
INSERT INTO "pipeline_tasks" VALUES(8,'feedback','3842a884ef6b5f1d','609208b872dc1b080b584518e00e80fb','resolved','succeeded',1,1,1,0,0,0,NULL,NULL,NULL,'2025-01-15 19:06:24.851404');
INSERT INTO "pipeline_tasks" VALUES(9,'news','50ae977110e5b9f9','1d23c924ed60b04139ee55576af713c0','','succeeded',1,1,1,1,0,0,2,NULL,NULL,'2025-01-15 19:06:24.962746');
INSERT INTO "pipeline_tasks" VALUES(10,'news','50ae977110e5b9f9','12d359c2c0f9b59f7b526fedb858e23d','','succeeded',1,1,1,1,0,0,2,NULL,NULL,'2025-01-15 19:06:24.962746');
INSERT INTO "pipeline_tasks" VALUES(11,'notes','180b252772114993','fcb84bfb018c98da2771c3971adcbdc1','','succeeded',1,1,1,1,0,0,3,NULL,NULL,'2025-01-15 19:06:25.165876');
INSERT INTO "pipeline_tasks" VALUES(12,'notes','180b252772114993','10c2add3068c730d0f52553816e9a2b5','','succeeded',1,1,1,1,0,0,3,NULL,NULL,'2025-01-15 19:06:25.165876');
INSERT INTO "pipeline_tasks" VALUES(13,'thanks','8f84cbd27d21b63d','49915e0d7d4b402e3017d010bc1c0e83','t1','succeeded',1,1,1,1,0,0,4,NULL,NULL,'2025-01-15 19:06:25.393926');
INSERT INTO "pipeline_tasks" VALUES(14,'reviews','180b252772114993','e53e543e00cc9bfc013d8adb1c033b26','','succeeded',1,1,1,1,0,0,5,NULL,NULL,'2025-01-15 19:06:25.611969');
INSERT INTO "pipeline_tasks" VALUES(15,'reviews','180b252772114993','d8337c4cee60632c62327f2f27ff83f6','','succeeded',1,1,1,1,0,0,5,NULL,NULL,'2025-01-15 19:06:25.611969');
INSERT INTO "pipeline_tasks" VALUES(16,'batched','180b252772114993','7c3f1911b3aca20ab3d8ba4c0073cf96','','batched',1,1,1,1,0,0,NULL,1,NULL,'2025-01-15 19:06:25.781879');
INSERT INTO "pipeline_tasks" VALUES(17,'batched','180b252772114993','4787b9daf85a9f38d397c9a56ffee225','','batched',1,1,1,1,0,0,NULL,1,NULL,'2025-01-15 19:06:25.781879');
INSERT INTO "pipeline_tasks" VALUES(18,'batched','180b252772114993','09d8b01ad2ea1ffc1a7d11d01a8b3085','','batched',1,1,1,1,0,0,NULL,1,NULL,'2025-01-15 19:06:25.781879');
CREATE TABLE pipeline_versions (
	job TEXT NOT NULL, 
	version TEXT NOT NULL, 
	schema JSON NOT NULL, 
	instructions TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (job, version)
);
INSERT INTO "pipeline_versions" VALUES('feedback','3842a884ef6b5f1d','{"additionalProperties":false,"properties":{"sentiment":{"enum":["positive","neutral","negative"],"title":"Sentiment","type":"string"},"key_issues":{"description":"The problems raised, in the customer''s language","items":{"type":"string"},"title":"Key Issues","type":"array"},"product":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null,"description":"The product, if the customer names one","title":"Product"},"customer_priority":{"anyOf":[{"enum":["low","medium","high"],"type":"string"},{"type":"null"}],"default":null,"title":"Customer Priority"},"requires_followup":{"description":"Whether someone should contact the customer","title":"Requires Followup","type":"boolean"}},"required":["sentiment","key_issues","requires_followup"],"title":"Feedback","type":"object"}','Read the customer''s feedback, in English or Chinese, and say whether the customer is satisfied (positive) or dissatisfied (negative). Use neutral when there is no opinion, or no side prevails. List the problems in the customer''s own words. Priority is high when money, safety or keeping the customer is at stake.','2025-01-15 19:06:24.612936');
INSERT INTO "pipeline_versions" VALUES('news','50ae977110e5b9f9','{"additionalProperties":false,"properties":{"entities":{"items":{"$ref":"#/$defs/Entity"},"title":"Entities","type":"array"},"summary":{"description":"One short sentence, in the text''s language","title":"Summary","type":"string"},"language":{"title":"Language","type":"string"}},"required":["entities","summary","language"],"title":"News","type":"object","$defs":{"Entity":{"additionalProperties":false,"properties":{"name":{"description":"Exactly as the text writes it","title":"Name","type":"string"},"type":{"enum":["person","organization","location","product","other"],"title":"Type","type":"string"},"aliases":{"default":[],"description":"Its other names in the text","items":{"type":"string"},"title":"Aliases","type":"array"},"mentions":{"title":"Mentions","type":"integer"}},"required":["name","type","mentions"],"title":"Entity","type":"object"}}}','Find the proper names in a news text: the names of people, organizations, places and products. Copy each name once, exactly as written, without titles. Many texts have one name or none. Then summarise the text.','2025-01-15 19:06:24.951360');
INSERT INTO "pipeline_versions" VALUES('notes','180b252772114993','{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}','','2025-01-15 19:06:25.145928');
INSERT INTO "pipeline_versions" VALUES('thanks','8f84cbd27d21b63d','{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}','','2025-01-15 19:06:25.378203');
INSERT INTO "pipeline_versions" VALUES('reviews','180b252772114993','{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}','','2025-01-15 19:06:25.596177');
INSERT INTO "pipeline_versions" VALUES('batched','180b252772114993','{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}','','2025-01-15 19:06:25.762781');
CREATE INDEX pipeline_attempts_task ON pipeline_attempts (task_id);
CREATE INDEX pipeline_documents_task ON pipeline_documents (task_id);
CREATE UNIQUE INDEX pipeline_failures_round ON pipeline_failures (task_id, round);
CREATE UNIQUE INDEX pipeline_records_seq ON pipeline_records (job, seq);
CREATE UNIQUE INDEX pipeline_results_round ON pipeline_results (task_id, round);
CREATE INDEX pipeline_tasks_batched ON pipeline_tasks (batch_id, id) WHERE state = 'batched';
CREATE INDEX pipeline_tasks_failed ON pipeline_tasks (job, id) WHERE state = 'failed';
CREATE UNIQUE INDEX pipeline_tasks_key ON pipeline_tasks (job, text_hash, owner, job_version);
CREATE INDEX pipeline_tasks_queued ON pipeline_tasks (job, job_version, priority, id) WHERE state = 'queued';
CREATE INDEX pipeline_tasks_running ON pipeline_tasks (job, job_version) WHERE state = 'running';
CREATE INDEX pipeline_runs_alive ON pipeline_runs (alive_until);
CREATE VIEW pipeline_document_states AS
SELECT
    document.job,
    document.id AS document_id,
    CASE task.state
        WHEN 'batched' THEN 'running' WHEN 'parked' THEN 'queued' ELSE task.state
    END AS state,
    document.resolved,
    task.id AS task_id,
    task.job_version,
    failure.code,
    failure.message
FROM pipeline_documents AS document
JOIN pipeline_tasks AS task ON task.id = document.task_id
LEFT JOIN pipeline_failures AS failure ON failure.task_id = task.id AND failure.round = task.round;
CREATE VIEW pipeline_spans AS
SELECT
    pointer.job,
    pointer.document_id,
    json_extract(span.value, '$.path') AS path,
    json_extract(span.value, '$.start') AS start_offset,
    json_extract(span.value, '$.end') AS end_offset,
    substr(coalesce(earlier.text, document.text), json_extract(span.value, '$.start') + 1, json_extract(span.value, '$.end') - json_extract(span.value, '$.start')) AS mention
FROM pipeline_records AS pointer
JOIN pipeline_results AS result ON result.id = pointer.result_id
JOIN pipeline_tasks AS task ON task.id = result.task_id
JOIN pipeline_documents AS document
    ON document.job = pointer.job AND document.id = pointer.document_id
LEFT JOIN pipeline_earlier_texts AS earlier
    ON earlier.job = pointer.job AND earlier.document_id = pointer.document_id
    AND earlier.text_hash = task.text_hash
CROSS JOIN json_each(result.spans) AS span;
CREATE VIEW "extracted_feedback" AS SELECT
  pointer.document_id AS "document_id",
  CAST(CASE WHEN json_type(result.record, '$."sentiment"') = 'text' THEN json_extract(result.record, '$."sentiment"') END AS TEXT) AS "sentiment",
  CASE WHEN json_type(result.record, '$."key_issues"') IN ('array', 'object') THEN json_extract(result.record, '$."key_issues"') WHEN json_type(result.record, '$."key_issues"') IN ('true', 'false') THEN json_type(result.record, '$."key_issues"') WHEN json_type(result.record, '$."key_issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."key_issues"')) END AS "key_issues",
  CAST(CASE WHEN json_type(result.record, '$."product"') = 'text' THEN json_extract(result.record, '$."product"') END AS TEXT) AS "product",
  CAST(CASE WHEN json_type(result.record, '$."customer_priority"') = 'text' THEN json_extract(result.record, '$."customer_priority"') END AS TEXT) AS "customer_priority",
  CAST(CASE WHEN json_type(result.record, '$."requires_followup"') IN ('true', 'false') THEN json_extract(result.record, '$."requires_followup"') END AS INT) AS "requires_followup",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id WHERE pointer.job = 'feedback';
CREATE VIEW "extracted_feedback__key_issues" AS SELECT
  pointer.document_id AS "document_id",
  item.key AS "item_index",
  CAST(CASE WHEN item.type = 'text' THEN item.value END AS TEXT) AS "value",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id CROSS JOIN json_each(CASE WHEN json_type(CASE WHEN json_type(result.record, '$."key_issues"') IN ('array', 'object') THEN json_extract(result.record, '$."key_issues"') WHEN json_type(result.record, '$."key_issues"') IN ('true', 'false') THEN json_type(result.record, '$."key_issues"') WHEN json_type(result.record, '$."key_issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."key_issues"')) END) = 'array' THEN CASE WHEN json_type(result.record, '$."key_issues"') IN ('array', 'object') THEN json_extract(result.record, '$."key_issues"') WHEN json_type(result.record, '$."key_issues"') IN ('true', 'false') THEN json_type(result.record, '$."key_issues"') WHEN json_type(result.record, '$."key_issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."key_issues"')) END END) AS item WHERE pointer.job = 'feedback';
CREATE VIEW "extracted_news" AS SELECT
  pointer.document_id AS "document_id",
  CASE WHEN json_type(result.record, '$."entities"') IN ('array', 'object') THEN json_extract(result.record, '$."entities"') WHEN json_type(result.record, '$."entities"') IN ('true', 'false') THEN json_type(result.record, '$."entities"') WHEN json_type(result.record, '$."entities"') <> 'null' THEN json_quote(json_extract(result.record, '$."entities"')) END AS "entities",
  CAST(CASE WHEN json_type(result.record, '$."summary"') = 'text' THEN json_extract(result.record, '$."summary"') END AS TEXT) AS "summary",
  CAST(CASE WHEN json_type(result.record, '$."language"') = 'text' THEN json_extract(result.record, '$."language"') END AS TEXT) AS "language",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id WHERE pointer.job = 'news';
CREATE VIEW "extracted_news__entities" AS SELECT
  pointer.document_id AS "document_id",
  item.key AS "item_index",
  CAST(CASE WHEN json_type(CASE WHEN item.type = 'object' THEN item.value END, '$."name"') = 'text' THEN json_extract(CASE WHEN item.type = 'object' THEN item.value END, '$."name"') END AS TEXT) AS "name",
  CAST(CASE WHEN json_type(CASE WHEN item.type = 'object' THEN item.value END, '$."type"') = 'text' THEN json_extract(CASE WHEN item.type = 'object' THEN item.value END, '$."type"') END AS TEXT) AS "type",
  CASE WHEN json_type(CASE WHEN item.type = 'object' THEN item.value END, '$."aliases"') IN ('array', 'object') THEN json_extract(CASE WHEN item.type = 'object' THEN item.value END, '$."aliases"') WHEN json_type(CASE WHEN item.type = 'object' THEN item.value END, '$."aliases"') IN ('true', 'false') THEN json_type(CASE WHEN item.type = 'object' THEN item.value END, '$."aliases"') WHEN json_type(CASE WHEN item.type = 'object' THEN item.value END, '$."aliases"') <> 'null' THEN json_quote(json_extract(CASE WHEN item.type = 'object' THEN item.value END, '$."aliases"')) END AS "aliases",
  CAST(CASE WHEN json_type(CASE WHEN item.type = 'object' THEN item.value END, '$."mentions"') IN ('integer', 'real') AND json_extract(CASE WHEN item.type = 'object' THEN item.value END, '$."mentions"') = CAST(json_extract(CASE WHEN item.type = 'object' THEN item.value END, '$."mentions"') AS INT) THEN json_extract(CASE WHEN item.type = 'object' THEN item.value END, '$."mentions"') END AS INT) AS "mentions",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id CROSS JOIN json_each(CASE WHEN json_type(CASE WHEN json_type(result.record, '$."entities"') IN ('array', 'object') THEN json_extract(result.record, '$."entities"') WHEN json_type(result.record, '$."entities"') IN ('true', 'false') THEN json_type(result.record, '$."entities"') WHEN json_type(result.record, '$."entities"') <> 'null' THEN json_quote(json_extract(result.record, '$."entities"')) END) = 'array' THEN CASE WHEN json_type(result.record, '$."entities"') IN ('array', 'object') THEN json_extract(result.record, '$."entities"') WHEN json_type(result.record, '$."entities"') IN ('true', 'false') THEN json_type(result.record, '$."entities"') WHEN json_type(result.record, '$."entities"') <> 'null' THEN json_quote(json_extract(result.record, '$."entities"')) END END) AS item WHERE pointer.job = 'news';
CREATE VIEW "extracted_notes" AS SELECT
  pointer.document_id AS "document_id",
  CAST(CASE WHEN json_type(result.record, '$."said"') = 'text' THEN json_extract(result.record, '$."said"') END AS TEXT) AS "said",
  CAST(CASE WHEN json_type(result.record, '$."length"') IN ('integer', 'real') AND json_extract(result.record, '$."length"') = CAST(json_extract(result.record, '$."length"') AS INT) THEN json_extract(result.record, '$."length"') END AS INT) AS "length",
  CAST(CASE WHEN json_type(result.record, '$."share"') IN ('integer', 'real') THEN json_extract(result.record, '$."share"') END AS REAL) AS "share",
  CAST(CASE WHEN json_type(result.record, '$."day"') = 'text' AND date(json_extract(result.record, '$."day"'), '+0 days') = json_extract(result.record, '$."day"') THEN json_extract(result.record, '$."day"') END AS TEXT) AS "day",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id WHERE pointer.job = 'notes';
CREATE VIEW "extracted_thanks" AS SELECT
  pointer.document_id AS "document_id",
  CAST(CASE WHEN json_type(result.record, '$."said"') = 'text' THEN json_extract(result.record, '$."said"') END AS TEXT) AS "said",
  CAST(CASE WHEN json_type(result.record, '$."length"') IN ('integer', 'real') AND json_extract(result.record, '$."length"') = CAST(json_extract(result.record, '$."length"') AS INT) THEN json_extract(result.record, '$."length"') END AS INT) AS "length",
  CAST(CASE WHEN json_type(result.record, '$."share"') IN ('integer', 'real') THEN json_extract(result.record, '$."share"') END AS REAL) AS "share",
  CAST(CASE WHEN json_type(result.record, '$."day"') = 'text' AND date(json_extract(result.record, '$."day"'), '+0 days') = json_extract(result.record, '$."day"') THEN json_extract(result.record, '$."day"') END AS TEXT) AS "day",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id WHERE pointer.job = 'thanks';
CREATE VIEW "extracted_reviews" AS SELECT
  pointer.document_id AS "document_id",
  CAST(CASE WHEN json_type(result.record, '$."said"') = 'text' THEN json_extract(result.record, '$."said"') END AS TEXT) AS "said",
  CAST(CASE WHEN json_type(result.record, '$."length"') IN ('integer', 'real') AND json_extract(result.record, '$."length"') = CAST(json_extract(result.record, '$."length"') AS INT) THEN json_extract(result.record, '$."length"') END AS INT) AS "length",
  CAST(CASE WHEN json_type(result.record, '$."share"') IN ('integer', 'real') THEN json_extract(result.record, '$."share"') END AS REAL) AS "share",
  CAST(CASE WHEN json_type(result.record, '$."day"') = 'text' AND date(json_extract(result.record, '$."day"'), '+0 days') = json_extract(result.record, '$."day"') THEN json_extract(result.record, '$."day"') END AS TEXT) AS "day",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id WHERE pointer.job = 'reviews';
CREATE VIEW "extracted_batched" AS SELECT
  pointer.document_id AS "document_id",
  CAST(CASE WHEN json_type(result.record, '$."said"') = 'text' THEN json_extract(result.record, '$."said"') END AS TEXT) AS "said",
  CAST(CASE WHEN json_type(result.record, '$."length"') IN ('integer', 'real') AND json_extract(result.record, '$."length"') = CAST(json_extract(result.record, '$."length"') AS INT) THEN json_extract(result.record, '$."length"') END AS INT) AS "length",
  CAST(CASE WHEN json_type(result.record, '$."share"') IN ('integer', 'real') THEN json_extract(result.record, '$."share"') END AS REAL) AS "share",
  CAST(CASE WHEN json_type(result.record, '$."day"') = 'text' AND date(json_extract(result.record, '$."day"'), '+0 days') = json_extract(result.record, '$."day"') THEN json_extract(result.record, '$."day"') END AS TEXT) AS "day",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id WHERE pointer.job = 'batched';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('pipeline_tasks',18);
INSERT INTO "sqlite_sequence" VALUES('pipeline_runs',6);
INSERT INTO "sqlite_sequence" VALUES('pipeline_attempts',23);
INSERT INTO "sqlite_sequence" VALUES('pipeline_results',12);
INSERT INTO "sqlite_sequence" VALUES('pipeline_failures',3);
INSERT INTO "sqlite_sequence" VALUES('pipeline_batches',1);
COMMIT;
