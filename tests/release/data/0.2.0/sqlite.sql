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
, call_id INTEGER, pack_size INTEGER);
INSERT INTO "pipeline_attempts" VALUES(1,1,NULL,'cases',1,1,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,123,29,0,0,0.00018,9,0,'2025-01-15 23:40:11.197692','[]',NULL,NULL,'{"issues":["late late0"],"names":["Acme Inc"]}',NULL,NULL,1,4);
INSERT INTO "pipeline_attempts" VALUES(2,2,NULL,'cases',1,1,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,123,29,0,0,0.00018,9,0,'2025-01-15 23:40:11.197692','[]',NULL,NULL,'{"issues":["late late1"],"names":["Acme Inc"]}',NULL,NULL,1,4);
INSERT INTO "pipeline_attempts" VALUES(3,3,NULL,'cases',1,1,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,122,29,0,0,0.00018,9,0,'2025-01-15 23:40:11.197692','[]',NULL,NULL,'{"issues":["late late2"],"names":["Acme Inc"]}',NULL,NULL,1,4);
INSERT INTO "pipeline_attempts" VALUES(4,4,NULL,'cases',1,1,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,122,28,0,0,0.00018,9,0,'2025-01-15 23:40:11.197692','[]',NULL,NULL,'{"issues":["late late3"],"names":["Acme Inc"]}',NULL,NULL,1,4);
INSERT INTO "pipeline_attempts" VALUES(5,5,NULL,'cases',1,1,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,122,27,0,0,0.000175,18,0,'2025-01-15 23:40:11.223946','[]',NULL,NULL,'{"issues":["torn torn0"],"names":["ACME"]}',NULL,NULL,5,4);
INSERT INTO "pipeline_attempts" VALUES(6,6,NULL,'cases',1,1,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,122,27,0,0,0.000175,18,0,'2025-01-15 23:40:11.223946','[]',NULL,NULL,'{"issues":["torn torn1"],"names":["ACME"]}',NULL,NULL,5,4);
INSERT INTO "pipeline_attempts" VALUES(7,7,NULL,'cases',1,1,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,121,27,0,0,0.000175,18,0,'2025-01-15 23:40:11.223946','[]',NULL,NULL,'{"issues":["torn torn2"],"names":["ACME"]}',NULL,NULL,5,4);
INSERT INTO "pipeline_attempts" VALUES(8,8,NULL,'cases',1,1,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,121,26,0,0,0.000175,18,0,'2025-01-15 23:40:11.223946','[]',NULL,NULL,'{"issues":["torn torn3"],"names":["ACME"]}',NULL,NULL,5,4);
INSERT INTO "pipeline_attempts" VALUES(9,9,NULL,'cases',1,1,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,237,32,0,0,0.0003005,9,0,'2025-01-15 23:40:11.223946','[]',NULL,NULL,'{"issues":["late for ann@example.com"],"names":["Ann Lee"]}',NULL,NULL,9,2);
INSERT INTO "pipeline_attempts" VALUES(12,12,NULL,'cases.naming',1,3,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,188,4,0,0,0.000196,14,0,'2025-01-15 23:40:12.239037','[]',NULL,NULL,'{"name": "Late"}',NULL,NULL,12,NULL);
INSERT INTO "pipeline_attempts" VALUES(13,14,NULL,'cases.naming',1,5,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,180,4,0,0,0.000188,4,0,'2025-01-15 23:40:12.966750','[]',NULL,NULL,'{"name": "Torn"}',NULL,NULL,13,NULL);
INSERT INTO "pipeline_attempts" VALUES(14,15,NULL,'framed',1,6,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,176,13,0,0,NULL,4,0,'2025-01-15 23:40:13.220765','[]',NULL,NULL,'{"issues": ["late late0"], "names": ["Acme Inc"]}',NULL,NULL,14,NULL);
INSERT INTO "pipeline_attempts" VALUES(15,16,NULL,'framed',1,6,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,176,13,0,0,NULL,12,0,'2025-01-15 23:40:13.238494','[]',NULL,NULL,'{"issues": ["late late1"], "names": ["Acme Inc"]}',NULL,NULL,15,NULL);
INSERT INTO "pipeline_attempts" VALUES(16,17,NULL,'feedback',1,7,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,990,37,0,0,0.001064,4,0,'2025-01-15 23:40:13.413947','[]',NULL,NULL,'{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL,16,NULL);
INSERT INTO "pipeline_attempts" VALUES(17,18,NULL,'feedback',1,7,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,991,37,0,0,0.001065,17,0,'2025-01-15 23:40:13.449353','[]',NULL,NULL,'{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL,17,NULL);
INSERT INTO "pipeline_attempts" VALUES(18,19,NULL,'feedback',1,7,NULL,'first','contract_error','openai:sim','native',NULL,NULL,NULL,NULL,'schema_violation',200,'sim','fp_simulator',4096,988,33,0,0,0.001054,11,0,'2025-01-15 23:40:13.449353','[]','/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"','[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]','{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL,18,NULL);
INSERT INTO "pipeline_attempts" VALUES(19,20,NULL,'feedback',1,7,NULL,'first','contract_error','openai:sim','native',NULL,NULL,NULL,NULL,'schema_violation',200,'sim','fp_simulator',4096,989,33,0,0,0.001055,19,0,'2025-01-15 23:40:13.449353','[]','/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"','[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]','{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL,19,NULL);
INSERT INTO "pipeline_attempts" VALUES(20,21,NULL,'feedback',1,7,NULL,'first','refused','openai:sim','native',NULL,NULL,NULL,NULL,'refused',200,'sim','fp_simulator',4096,988,6,0,0,0.001,21,0,'2025-01-15 23:40:13.449353','[]','The model refused: I cannot help with that.','[]','I cannot help with that.','{"finish":"refusal"}',NULL,20,NULL);
INSERT INTO "pipeline_attempts" VALUES(21,22,NULL,'feedback',1,7,NULL,'first','contract_error','openai:sim','native',NULL,NULL,NULL,NULL,'schema_violation',200,'sim','fp_simulator',4096,992,33,0,0,0.001058,21,0,'2025-01-15 23:40:13.449353','[]','/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"','[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]','{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL,21,NULL);
INSERT INTO "pipeline_attempts" VALUES(22,23,NULL,'feedback',1,7,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,990,37,0,0,0.001064,22,0,'2025-01-15 23:40:13.449353','[]',NULL,NULL,'{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL,22,NULL);
INSERT INTO "pipeline_attempts" VALUES(23,19,18,'feedback',1,7,NULL,'repair','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,1058,37,0,0,0.001132,12,0,'2025-01-15 23:40:13.449353','[]',NULL,NULL,'{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL,23,NULL);
INSERT INTO "pipeline_attempts" VALUES(24,20,19,'feedback',1,7,NULL,'repair','contract_error','openai:sim','native',NULL,NULL,NULL,NULL,'schema_violation',200,'sim','fp_simulator',4096,1059,33,0,0,0.001125,14,0,'2025-01-15 23:40:13.465780','[]','/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"','[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]','{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL,24,NULL);
INSERT INTO "pipeline_attempts" VALUES(25,22,21,'feedback',1,7,NULL,'repair','contract_error','openai:sim','native',NULL,NULL,NULL,NULL,'schema_violation',200,'sim','fp_simulator',4096,1062,33,0,0,0.001128,12,0,'2025-01-15 23:40:13.465780','[]','/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"','[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]','{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}',NULL,NULL,25,NULL);
INSERT INTO "pipeline_attempts" VALUES(26,25,NULL,'news',1,8,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,1057,40,0,0,0.001137,5,0,'2025-01-15 23:40:13.705764','[]',NULL,NULL,'{"entities": [{"name": "林知远", "type": "person", "aliases": []}, {"name": "Quillon", "type": "organization", "aliases": []}], "summary": "Some news."}','{"null_means_absent":true}',NULL,26,NULL);
INSERT INTO "pipeline_attempts" VALUES(27,26,NULL,'news',1,8,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,1049,11,0,0,0.001071,12,0,'2025-01-15 23:40:13.724329','[]',NULL,NULL,'{"entities": [], "summary": "Some news."}','{"null_means_absent":true}',NULL,27,NULL);
INSERT INTO "pipeline_attempts" VALUES(28,27,NULL,'notes',1,9,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,190,19,0,0,0.000228,7,0,'2025-01-15 23:40:13.889934','[]',NULL,NULL,'{"said": "A short note.", "length": 13, "share": 0.25, "day": "2024-02-29"}',NULL,NULL,28,NULL);
INSERT INTO "pipeline_attempts" VALUES(29,28,NULL,'notes',1,9,NULL,'first','ok','openai:sim','native',NULL,0,84,0,NULL,200,'sim','fp_simulator',4096,270,21,0,0,0.000312,17,0,'2025-01-15 23:40:13.920730','[]',NULL,NULL,'{"said": "This is sentence 0 o", "length": 84, "share": 0.25, "day": "2024-02-29"}',NULL,'[{"said":"This is sentence 0 o","length":84,"share":0.25,"day":"2024-02-29"},[],[]]',29,NULL);
INSERT INTO "pipeline_attempts" VALUES(30,28,NULL,'notes',1,9,NULL,'first','ok','openai:sim','native',NULL,73,168,0,NULL,200,'sim','fp_simulator',4096,273,21,0,0,0.000315,7,0,'2025-01-15 23:40:13.920730','[]',NULL,NULL,'{"said": "2 of many. This is s", "length": 95, "share": 0.25, "day": "2024-02-29"}',NULL,'[{"said":"2 of many. This is s","length":95,"share":0.25,"day":"2024-02-29"},[],[]]',30,NULL);
INSERT INTO "pipeline_attempts" VALUES(31,28,NULL,'notes',1,9,NULL,'first','ok','openai:sim','native',NULL,157,251,0,NULL,200,'sim','fp_simulator',4096,273,21,0,0,0.000315,7,0,'2025-01-15 23:40:13.920730','[]',NULL,NULL,'{"said": "5 of many. This is s", "length": 94, "share": 0.25, "day": "2024-02-29"}',NULL,'[{"said":"5 of many. This is s","length":94,"share":0.25,"day":"2024-02-29"},[],[]]',31,NULL);
INSERT INTO "pipeline_attempts" VALUES(32,28,31,'notes',1,9,NULL,'merge','ok','openai:sim','native',NULL,0,168,1,NULL,200,'sim','fp_simulator',4096,206,22,0,0,0.00025,3,0,'2025-01-15 23:40:13.920730','[]',NULL,NULL,'{"said": "{\"said\":\"This is sen", "length": 87, "share": 0.25, "day": "2024-02-29"}',NULL,'[{"said":"{\"said\":\"This is sen","length":87,"share":null,"day":null},[],[]]',32,NULL);
INSERT INTO "pipeline_attempts" VALUES(33,28,32,'notes',1,9,NULL,'merge','ok','openai:sim','native',NULL,0,251,2,NULL,200,'sim','fp_simulator',4096,207,23,0,0,0.000253,7,0,'2025-01-15 23:40:13.932885','[]',NULL,NULL,'{"said": "{\"said\":\"{\\\"said\\\":\\", "length": 90, "share": 0.25, "day": "2024-02-29"}',NULL,'[{"said":"{\"said\":\"{\\\"said\\\":\\","length":90,"share":null,"day":null},[],[]]',33,NULL);
INSERT INTO "pipeline_attempts" VALUES(34,29,NULL,'thanks',1,10,NULL,'first','tool_calls','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,257,5,0,0,0.000267,5,0,'2025-01-15 23:40:14.134268','[]',NULL,NULL,'{"to": "ann"}','{"text":"","tool_calls":[["call_000027","send","{\"to\": \"ann\"}"]]}',NULL,34,NULL);
INSERT INTO "pipeline_attempts" VALUES(35,29,34,'thanks',1,10,NULL,'tool','tool_result','openai:sim',NULL,'send',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,32,0,'2025-01-15 23:40:14.168409','[]',NULL,NULL,'Sent.','{"answers":["call_000027","send","{\"to\": \"ann\"}"]}',NULL,NULL,NULL);
INSERT INTO "pipeline_attempts" VALUES(36,29,35,'thanks',1,10,NULL,'continue','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,258,16,0,0,0.00029,7,0,'2025-01-15 23:40:14.180807','[]',NULL,NULL,'{"said": "ann", "length": 3, "share": 0.25, "day": "2024-02-29"}',NULL,NULL,36,NULL);
INSERT INTO "pipeline_attempts" VALUES(37,30,NULL,'reviews',1,11,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,189,18,0,0,0.000225,6,0,'2025-01-15 23:40:14.421149','[]',NULL,NULL,'{"said": "Review r1.", "length": 10, "share": 0.25, "day": "2024-02-29"}',NULL,NULL,37,NULL);
INSERT INTO "pipeline_attempts" VALUES(38,31,NULL,'reviews',1,11,NULL,'first','ok','openai:sim','native',NULL,NULL,NULL,NULL,NULL,200,'sim','fp_simulator',4096,189,18,0,0,0.000225,11,0,'2025-01-15 23:40:14.436207','[]',NULL,NULL,'{"said": "Review r2.", "length": 10, "share": 0.25, "day": "2024-02-29"}',NULL,NULL,38,NULL);
CREATE TABLE pipeline_barred (
	job TEXT NOT NULL, 
	id_hash TEXT NOT NULL, 
	PRIMARY KEY (job, id_hash)
);
INSERT INTO "pipeline_barred" VALUES('cases','95144b44f2a5ff5aa796af152bc61f59');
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
, mask JSON);
INSERT INTO "pipeline_batches" VALUES(1,'batched','180b252772114993','pipeline-2b7ddc9dad23337f30a55034','pending',12,'openai:sim','[[["openai:sim", "native", 4096, null, true, false]], 1]','batch_000033',3,555,0,NULL,0.0131205,0.0,NULL,'2025-01-15 23:40:14.614307','[[], [], []]');
INSERT INTO "pipeline_batches" VALUES(2,'packed','1b0cc5c8aaf29e8f','pipeline-cff4cd4c6d45abb04a17239e','pending',13,'openai:sim','[[["openai:sim", "native", 4096, null, true, false]], 1]','batch_000035',1,435,555,NULL,0.0047485,0.0,NULL,'2025-01-15 23:40:14.838551','[["email"], [], []]');
CREATE TABLE pipeline_budgets (
	name TEXT NOT NULL, 
	used DOUBLE DEFAULT 0 NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE pipeline_cursors (
	job TEXT NOT NULL, 
	source TEXT NOT NULL, 
	position TEXT NOT NULL, settled TEXT, 
	PRIMARY KEY (job, source)
);
INSERT INTO "pipeline_cursors" VALUES('framed','data frame','["pandas", "key", "Int64"]',NULL);
INSERT INTO "pipeline_cursors" VALUES('reviews','SOURCE-KEY','{"reached": "20000", "since": null, "is_time": false, "reading": "a2a23bee999a3d7f7e582a1bb0d9afaa"}','{"since": null}');
CREATE TABLE pipeline_documents (
	job TEXT NOT NULL, 
	id TEXT NOT NULL, 
	task_id INTEGER NOT NULL, 
	text_hash TEXT NOT NULL, 
	resolved BOOLEAN DEFAULT 0 NOT NULL, 
	created_at DATETIME NOT NULL, 
	fields JSON NOT NULL, 
	text TEXT NOT NULL, context JSON, columns JSON, 
	PRIMARY KEY (job, id)
);
INSERT INTO "pipeline_documents" VALUES('cases','c0',1,'292aa56853d02fb202344ddf2e8d7a39',0,'2025-01-15 23:40:11.052586','{"shop":"Oslo","stars":0,"day":"2024-03-01","customer":"Ann Lee","account":{"Number":70}}','late late0; Acme Inc','{"shop":"Oslo"}','{"shop":"Oslo","stars":"0","document_date":"2024-03-01"}');
INSERT INTO "pipeline_documents" VALUES('cases','c1',13,'172d0760f92aa3affe7029a564dd978f',1,'2025-01-15 23:40:11.052586','{"shop":"北京","stars":1,"day":"2024-03-02","customer":"Ann Lee","account":{"Number":71}}','late late1; Acme Inc','{"shop":"北京"}','{"shop":"北京","stars":"1","document_date":"2024-03-02"}');
INSERT INTO "pipeline_documents" VALUES('cases','c2',3,'adc8cfa6c1acd5b0a376e75cff6e3ad2',0,'2025-01-15 23:40:11.052586','{"shop":"Oslo","stars":2,"day":"2024-03-03","customer":"Ann Lee","account":{"Number":72}}','late late2; Acme Inc','{"shop":"Oslo"}','{"shop":"Oslo","stars":"2","document_date":"2024-03-03"}');
INSERT INTO "pipeline_documents" VALUES('cases','c3',4,'58c9dd25ccfed05cc8782ef431edfa30',0,'2025-01-15 23:40:11.052586','{"shop":"北京","stars":3,"day":"2024-03-04","customer":"Ann Lee","account":{"Number":73}}','late late3; Acme Inc','{"shop":"北京"}','{"shop":"北京","stars":"3","document_date":"2024-03-04"}');
INSERT INTO "pipeline_documents" VALUES('cases','c4',5,'b002e87b2a95ac934888c1dc7692c29e',0,'2025-01-15 23:40:11.052586','{"shop":"Oslo","stars":4,"day":"2024-03-05","customer":"Ann Lee","account":{"Number":74}}','torn torn0; ACME','{"shop":"Oslo"}','{"shop":"Oslo","stars":"4","document_date":"2024-03-05"}');
INSERT INTO "pipeline_documents" VALUES('cases','c5',6,'6a1e359c80cc226264eb93ba3f9d1fd8',0,'2025-01-15 23:40:11.052586','{"shop":"北京","stars":0,"day":"2024-03-06","customer":"Ann Lee","account":{"Number":75}}','torn torn1; ACME','{"shop":"北京"}','{"shop":"北京","stars":"0","document_date":"2024-03-06"}');
INSERT INTO "pipeline_documents" VALUES('cases','c6',7,'0fff61890ace9f9196f1108b56bd9d2b',0,'2025-01-15 23:40:11.052586','{"shop":"Oslo","stars":1,"day":"2024-03-07","customer":"Ann Lee","account":{"Number":76}}','torn torn2; ACME','{"shop":"Oslo"}','{"shop":"Oslo","stars":"1","document_date":"2024-03-07"}');
INSERT INTO "pipeline_documents" VALUES('cases','c7',8,'ab05810be60045186bd558a5ce698aab',0,'2025-01-15 23:40:11.052586','{"shop":"北京","stars":2,"day":"2024-03-08","customer":"Ann Lee","account":{"Number":77}}','torn torn3; ACME','{"shop":"北京"}','{"shop":"北京","stars":"2","document_date":"2024-03-08"}');
INSERT INTO "pipeline_documents" VALUES('cases','c8',9,'b48c09707503987e2fda149b5b3e64a3',0,'2025-01-15 23:40:11.052586','{"shop":"Oslo","stars":3,"day":"2024-03-09","customer":"Ann Lee","account":{"Number":78}}','late for ann@example.com; Ann Lee','{"shop":"Oslo"}','{"shop":"Oslo","stars":"3","document_date":"2024-03-09"}');
INSERT INTO "pipeline_documents" VALUES('cases.naming','issues:2',12,'37821664eb8335a87b2f7b0262b45b79',0,'2025-01-15 23:40:12.154626','{"values":[3,4,5,2,1]}','- late late1
- late late2
- late late3
- late late0
- late for [EMAIL_1]',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('cases.naming','issues:1',14,'f2eda3be9d6ffe3d98fccac3c9f38439',0,'2025-01-15 23:40:12.922787','{"values":[8,7,9]}','- torn torn1
- torn torn0
- torn torn2',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('framed','7',15,'37cd1becd24a8e4d4d72c5e0b5ba6d1c',0,'2025-01-15 23:40:13.169608','{}','late late0; Acme Inc',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('framed','8',16,'116ec24c6be4d9972ad0fec3e322bd9e',0,'2025-01-15 23:40:13.169608','{}','late late1; Acme Inc',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('feedback','007',17,'cca31fbf26b100a0bdcd28be09d080a2',0,'2025-01-15 23:40:13.360044','{"shop":"北京","stars":2}','It''s late.
Again.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('feedback','twin',17,'cca31fbf26b100a0bdcd28be09d080a2',0,'2025-01-15 23:40:13.360044','{}','It''s late.
Again.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('feedback','中文',18,'1a69c7db99f3a5b48390d188c5cf6e02',0,'2025-01-15 23:40:13.360044','{}','送货很快。🙂',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('feedback','repaired',19,'df771aa9da409c8004fd944d282f5788',0,'2025-01-15 23:40:13.360044','{}','Wrong once.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('feedback','invalid',20,'4f8d0019b7438463bf07724b3b1facfa',0,'2025-01-15 23:40:13.360044','{}','Wrong always.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('feedback','refused',21,'497486abbe794f6217b484e9a4550875',0,'2025-01-15 23:40:13.360044','{}','Refuse this.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('feedback','resolved',24,'609208b872dc1b080b584518e00e80fb',1,'2025-01-15 23:40:13.360044','{}','Wrong until a person looks.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('feedback','963dc87a32a0a10b7887038dc0d51ff2',23,'963dc87a32a0a10b7887038dc0d51ff2',0,'2025-01-15 23:40:13.360044','{}','This row has no id.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('news','n1',25,'1d23c924ed60b04139ee55576af713c0',0,'2025-01-15 23:40:13.645342','{}','🙂 林知远 left Quillon, and Quillon fell.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('news','n2',26,'12d359c2c0f9b59f7b526fedb858e23d',0,'2025-01-15 23:40:13.645342','{}','Nothing happened.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('notes','short',27,'fcb84bfb018c98da2771c3971adcbdc1',0,'2025-01-15 23:40:13.830609','{}','A short note.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('notes','long',28,'10c2add3068c730d0f52553816e9a2b5',0,'2025-01-15 23:40:13.830609','{}','This is sentence 0 of many. This is sentence 1 of many. This is sentence 2 of many. This is sentence 3 of many. This is sentence 4 of many. This is sentence 5 of many. This is sentence 6 of many. This is sentence 7 of many. This is sentence 8 of many.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('thanks','t1',29,'49915e0d7d4b402e3017d010bc1c0e83',0,'2025-01-15 23:40:14.057681','{}','ann',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('reviews','r1',30,'e53e543e00cc9bfc013d8adb1c033b26',0,'2025-01-15 23:40:14.341597','{"changed":10000}','Review r1.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('reviews','r2',31,'d8337c4cee60632c62327f2f27ff83f6',0,'2025-01-15 23:40:14.341597','{"changed":20000}','Review r2.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('batched','b0',32,'7c3f1911b3aca20ab3d8ba4c0073cf96',0,'2025-01-15 23:40:14.559736','{}','Batched text 0.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('batched','b1',33,'4787b9daf85a9f38d397c9a56ffee225',0,'2025-01-15 23:40:14.559736','{}','Batched text 1.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('batched','b2',34,'09d8b01ad2ea1ffc1a7d11d01a8b3085',0,'2025-01-15 23:40:14.559736','{}','Batched text 2.',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('packed','p0',35,'baf1ded6a8768921c2fe6844e9a5bed1',0,'2025-01-15 23:40:14.784445','{}','late 0 for p0@example.com; Acme',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('packed','p1',36,'10c9ee735f0beb5230b93360cc18a93a',0,'2025-01-15 23:40:14.784445','{}','late 1 for p1@example.com; Acme',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('packed','p2',37,'dc0c385618b8d3f6154ea8c33168dda8',0,'2025-01-15 23:40:14.784445','{}','late 2 for p2@example.com; Acme',NULL,NULL);
INSERT INTO "pipeline_documents" VALUES('packed','p3',38,'87b16f49f08d7708857e2a139e6f4df0',0,'2025-01-15 23:40:14.784445','{}','late 3 for p3@example.com; Acme',NULL,NULL);
CREATE TABLE pipeline_earlier_texts (
	job TEXT NOT NULL, 
	document_id TEXT NOT NULL, 
	text_hash TEXT NOT NULL, 
	text TEXT NOT NULL, context JSON, 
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
INSERT INTO "pipeline_effects" VALUES('thanks','t1','send','cde2c6fc07f7380c47e27c6f91748603','{"to":"ann"}','Sent.',0,'2025-01-15 23:40:14.145868');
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
INSERT INTO "pipeline_failures" VALUES(1,21,1,20,7,'feedback','3842a884ef6b5f1d','openai:sim','2025-01-15 23:40:13.449353','refused',NULL,'The model refused: I cannot help with that.','[]');
INSERT INTO "pipeline_failures" VALUES(2,20,1,24,7,'feedback','3842a884ef6b5f1d','openai:sim','2025-01-15 23:40:13.465780','schema_violation','/sentiment','/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"','[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]');
INSERT INTO "pipeline_failures" VALUES(3,22,1,25,7,'feedback','3842a884ef6b5f1d','openai:sim','2025-01-15 23:40:13.465780','schema_violation','/sentiment','/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"','[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]');
CREATE TABLE pipeline_group_values (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job TEXT NOT NULL, 
	field TEXT NOT NULL, 
	value TEXT NOT NULL, 
	type TEXT NOT NULL, 
	group_id INTEGER, 
	placed_by TEXT, 
	typicality DOUBLE DEFAULT 0 NOT NULL
, documents BIGINT DEFAULT 0 NOT NULL, sample TEXT);
INSERT INTO "pipeline_group_values" VALUES(1,'cases','issues','late for ann@example.com','',2,'encoder',7.87299752235412597656e-01,1,'c8');
INSERT INTO "pipeline_group_values" VALUES(2,'cases','issues','late late0','',2,'encoder',8.453006744384765625e-01,1,'c0');
INSERT INTO "pipeline_group_values" VALUES(3,'cases','issues','late late1','',2,'encoder',9.23569798469543457031e-01,1,'c1');
INSERT INTO "pipeline_group_values" VALUES(4,'cases','issues','late late2','',2,'encoder',0.918675422668457,1,'c2');
INSERT INTO "pipeline_group_values" VALUES(5,'cases','issues','late late3','',2,'encoder',9.0877056121826171875e-01,1,'c3');
INSERT INTO "pipeline_group_values" VALUES(7,'cases','issues','torn torn0','',1,'encoder',8.99274349212646484375e-01,1,'c4');
INSERT INTO "pipeline_group_values" VALUES(8,'cases','issues','torn torn1','',1,'encoder',9.16401028633117675781e-01,1,'c5');
INSERT INTO "pipeline_group_values" VALUES(9,'cases','issues','torn torn2','',1,'encoder',8.25951039791107177734e-01,1,'c6');
INSERT INTO "pipeline_group_values" VALUES(10,'cases','issues','torn torn3','',6,'person',0.0,1,'c7');
INSERT INTO "pipeline_group_values" VALUES(11,'cases','names','ACME','',3,'rule',0.0,4,'c4');
INSERT INTO "pipeline_group_values" VALUES(12,'cases','names','Acme Inc','',3,'rule',1.0,3,'c0');
INSERT INTO "pipeline_group_values" VALUES(13,'cases','names','Ann Lee','',5,'rule',1.0,1,'c8');
INSERT INTO "pipeline_group_values" VALUES(15,'cases','names','Acme','',3,'rule',0.0,1,'c1');
CREATE TABLE pipeline_groupings (
	job TEXT NOT NULL, 
	field TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	settings JSON NOT NULL, 
	seq BIGINT DEFAULT 0 NOT NULL, 
	revision BIGINT DEFAULT 0 NOT NULL, encoder_cost DOUBLE DEFAULT 0 NOT NULL, counted JSON, 
	PRIMARY KEY (job, field)
);
INSERT INTO "pipeline_groupings" VALUES('cases','issues','themes','{"encoder":{"name":"openai:vectors","api_key_env":null,"temperature":null,"strict":null,"max_output_tokens":null,"context_window":null,"price":null,"base_url":"PROVIDER-ADDRESS"},"models":[{"name":"openai:sim","api_key_env":null,"temperature":null,"strict":null,"max_output_tokens":null,"context_window":null,"price":[1.0,2.0],"base_url":"PROVIDER-ADDRESS"}],"count":null}',12,11,0.0,'[12, 9, "d874f800227927d3848c53ba5e73e1c5"]');
INSERT INTO "pipeline_groupings" VALUES('cases','names','names','{"encoder":{"name":"local","api_key_env":null,"temperature":null,"strict":null,"max_output_tokens":null,"context_window":null,"price":null},"models":[],"count":null}',12,8,0.0,'[12, 9, "1b7c7fe96bf96b7750a7cbe800242fa8"]');
CREATE TABLE pipeline_groups (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job TEXT NOT NULL, 
	field TEXT NOT NULL, 
	name TEXT NOT NULL, 
	named_by TEXT NOT NULL
);
INSERT INTO "pipeline_groups" VALUES(1,'cases','issues','Torn','model');
INSERT INTO "pipeline_groups" VALUES(2,'cases','issues','Late','model');
INSERT INTO "pipeline_groups" VALUES(3,'cases','names','Acme Inc','value');
INSERT INTO "pipeline_groups" VALUES(5,'cases','names','Ann Lee','value');
INSERT INTO "pipeline_groups" VALUES(6,'cases','issues','包装','person');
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
	views JSON, column_kinds JSON, big_integers JSON, 
	PRIMARY KEY (name)
);
INSERT INTO "pipeline_jobs" VALUES('cases','1b0cc5c8aaf29e8f','openai:sim',12,9,9,0,3,0,1449,286,2.02100000000000022681e-03,'{"extracted_cases": [["document_id", "own", "pointer.document_id"], ["issues", "json", "CASE WHEN json_type(result.record, ''$.\"issues\"'') IN (''array'', ''object'') THEN json_extract(result.record, ''$.\"issues\"'') WHEN json_type(result.record, ''$.\"issues\"'') IN (''true'', ''false'') THEN json_type(result.record, ''$.\"issues\"'') WHEN json_type(result.record, ''$.\"issues\"'') <> ''null'' THEN json_quote(json_extract(result.record, ''$.\"issues\"'')) END"], ["names", "json", "CASE WHEN json_type(result.record, ''$.\"names\"'') IN (''array'', ''object'') THEN json_extract(result.record, ''$.\"names\"'') WHEN json_type(result.record, ''$.\"names\"'') IN (''true'', ''false'') THEN json_type(result.record, ''$.\"names\"'') WHEN json_type(result.record, ''$.\"names\"'') <> ''null'' THEN json_quote(json_extract(result.record, ''$.\"names\"'')) END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"], ["shop", "text", "CAST(CASE WHEN json_type(document.\"columns\", ''$.\"shop\"'') = ''text'' THEN json_extract(document.\"columns\", ''$.\"shop\"'') END AS TEXT)"], ["stars", "integer", "CAST(CAST(CASE WHEN json_type(document.\"columns\", ''$.\"stars\"'') = ''text'' THEN json_extract(document.\"columns\", ''$.\"stars\"'') END AS TEXT) AS bigint)"], ["document_date", "date", "CAST(CASE WHEN json_type(document.\"columns\", ''$.\"document_date\"'') = ''text'' AND date(json_extract(document.\"columns\", ''$.\"document_date\"''), ''+0 days'') = json_extract(document.\"columns\", ''$.\"document_date\"'') THEN json_extract(document.\"columns\", ''$.\"document_date\"'') END AS TEXT)"]], "extracted_cases__issues": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.key"], ["value", "text", "CAST(CASE WHEN item.type = ''text'' THEN item.value END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"], ["shop", "text", "CAST(CASE WHEN json_type(document.\"columns\", ''$.\"shop\"'') = ''text'' THEN json_extract(document.\"columns\", ''$.\"shop\"'') END AS TEXT)"], ["stars", "integer", "CAST(CAST(CASE WHEN json_type(document.\"columns\", ''$.\"stars\"'') = ''text'' THEN json_extract(document.\"columns\", ''$.\"stars\"'') END AS TEXT) AS bigint)"], ["document_date", "date", "CAST(CASE WHEN json_type(document.\"columns\", ''$.\"document_date\"'') = ''text'' AND date(json_extract(document.\"columns\", ''$.\"document_date\"''), ''+0 days'') = json_extract(document.\"columns\", ''$.\"document_date\"'') THEN json_extract(document.\"columns\", ''$.\"document_date\"'') END AS TEXT)"]], "extracted_cases__names": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.key"], ["value", "text", "CAST(CASE WHEN item.type = ''text'' THEN item.value END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"], ["shop", "text", "CAST(CASE WHEN json_type(document.\"columns\", ''$.\"shop\"'') = ''text'' THEN json_extract(document.\"columns\", ''$.\"shop\"'') END AS TEXT)"], ["stars", "integer", "CAST(CAST(CASE WHEN json_type(document.\"columns\", ''$.\"stars\"'') = ''text'' THEN json_extract(document.\"columns\", ''$.\"stars\"'') END AS TEXT) AS bigint)"], ["document_date", "date", "CAST(CASE WHEN json_type(document.\"columns\", ''$.\"document_date\"'') = ''text'' AND date(json_extract(document.\"columns\", ''$.\"document_date\"''), ''+0 days'') = json_extract(document.\"columns\", ''$.\"document_date\"'') THEN json_extract(document.\"columns\", ''$.\"document_date\"'') END AS TEXT)"]], "grouped_cases": [["document_id", "own", "placed.document_id"], ["field", "own", "placed.field /* 3ef3e04a */"], ["value", "own", "placed.value"], ["group_id", "own", "placed.group_id"], ["group_name", "own", "named.name"], ["document_date", "date", "CAST(CASE WHEN json_type(document.\"columns\", ''$.\"document_date\"'') = ''text'' AND date(json_extract(document.\"columns\", ''$.\"document_date\"''), ''+0 days'') = json_extract(document.\"columns\", ''$.\"document_date\"'') THEN json_extract(document.\"columns\", ''$.\"document_date\"'') END AS TEXT)"], ["shop", "text", "CAST(CASE WHEN json_type(document.\"columns\", ''$.\"shop\"'') = ''text'' THEN json_extract(document.\"columns\", ''$.\"shop\"'') END AS TEXT)"], ["stars", "integer", "CAST(CAST(CASE WHEN json_type(document.\"columns\", ''$.\"stars\"'') = ''text'' THEN json_extract(document.\"columns\", ''$.\"stars\"'') END AS TEXT) AS bigint)"]]}','{"shop": "text", "stars": "integer", "document_date": "date"}',NULL);
INSERT INTO "pipeline_jobs" VALUES('cases.naming','53ca25f6827b8240','openai:sim',4,2,2,0,3,0,555,12,0.000579,'{"extracted_cases.naming": [["document_id", "own", "pointer.document_id"], ["name", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"name\"'') = ''text'' THEN json_extract(result.record, ''$.\"name\"'') END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}','{}',NULL);
INSERT INTO "pipeline_jobs" VALUES('framed','1b0cc5c8aaf29e8f','openai:sim',2,2,2,0,2,2,352,26,0.0,'{"extracted_framed": [["document_id", "own", "pointer.document_id"], ["issues", "json", "CASE WHEN json_type(result.record, ''$.\"issues\"'') IN (''array'', ''object'') THEN json_extract(result.record, ''$.\"issues\"'') WHEN json_type(result.record, ''$.\"issues\"'') IN (''true'', ''false'') THEN json_type(result.record, ''$.\"issues\"'') WHEN json_type(result.record, ''$.\"issues\"'') <> ''null'' THEN json_quote(json_extract(result.record, ''$.\"issues\"'')) END"], ["names", "json", "CASE WHEN json_type(result.record, ''$.\"names\"'') IN (''array'', ''object'') THEN json_extract(result.record, ''$.\"names\"'') WHEN json_type(result.record, ''$.\"names\"'') IN (''true'', ''false'') THEN json_type(result.record, ''$.\"names\"'') WHEN json_type(result.record, ''$.\"names\"'') <> ''null'' THEN json_quote(json_extract(result.record, ''$.\"names\"'')) END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_framed__issues": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.key"], ["value", "text", "CAST(CASE WHEN item.type = ''text'' THEN item.value END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_framed__names": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.key"], ["value", "text", "CAST(CASE WHEN item.type = ''text'' THEN item.value END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}','{}',NULL);
INSERT INTO "pipeline_jobs" VALUES('feedback','3842a884ef6b5f1d','openai:sim',6,8,6,2,10,0,10107,319,1.0745000000000001078e-02,'{"extracted_feedback": [["document_id", "own", "pointer.document_id"], ["sentiment", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"sentiment\"'') = ''text'' THEN json_extract(result.record, ''$.\"sentiment\"'') END AS TEXT)"], ["key_issues", "json", "CASE WHEN json_type(result.record, ''$.\"key_issues\"'') IN (''array'', ''object'') THEN json_extract(result.record, ''$.\"key_issues\"'') WHEN json_type(result.record, ''$.\"key_issues\"'') IN (''true'', ''false'') THEN json_type(result.record, ''$.\"key_issues\"'') WHEN json_type(result.record, ''$.\"key_issues\"'') <> ''null'' THEN json_quote(json_extract(result.record, ''$.\"key_issues\"'')) END"], ["product", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"product\"'') = ''text'' THEN json_extract(result.record, ''$.\"product\"'') END AS TEXT)"], ["customer_priority", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"customer_priority\"'') = ''text'' THEN json_extract(result.record, ''$.\"customer_priority\"'') END AS TEXT)"], ["requires_followup", "boolean", "CAST(CASE WHEN json_type(result.record, ''$.\"requires_followup\"'') IN (''true'', ''false'') THEN json_extract(result.record, ''$.\"requires_followup\"'') END AS INT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_feedback__key_issues": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.key"], ["value", "text", "CAST(CASE WHEN item.type = ''text'' THEN item.value END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}','{}',NULL);
INSERT INTO "pipeline_jobs" VALUES('news','50ae977110e5b9f9','openai:sim',2,2,2,0,2,0,2106,51,0.002208,'{"extracted_news": [["document_id", "own", "pointer.document_id"], ["entities", "json", "CASE WHEN json_type(result.record, ''$.\"entities\"'') IN (''array'', ''object'') THEN json_extract(result.record, ''$.\"entities\"'') WHEN json_type(result.record, ''$.\"entities\"'') IN (''true'', ''false'') THEN json_type(result.record, ''$.\"entities\"'') WHEN json_type(result.record, ''$.\"entities\"'') <> ''null'' THEN json_quote(json_extract(result.record, ''$.\"entities\"'')) END"], ["summary", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"summary\"'') = ''text'' THEN json_extract(result.record, ''$.\"summary\"'') END AS TEXT)"], ["language", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"language\"'') = ''text'' THEN json_extract(result.record, ''$.\"language\"'') END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_news__entities": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.key"], ["name", "text", "CAST(CASE WHEN json_type(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"name\"'') = ''text'' THEN json_extract(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"name\"'') END AS TEXT)"], ["type", "text", "CAST(CASE WHEN json_type(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"type\"'') = ''text'' THEN json_extract(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"type\"'') END AS TEXT)"], ["aliases", "json", "CASE WHEN json_type(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"aliases\"'') IN (''array'', ''object'') THEN json_extract(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"aliases\"'') WHEN json_type(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"aliases\"'') IN (''true'', ''false'') THEN json_type(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"aliases\"'') WHEN json_type(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"aliases\"'') <> ''null'' THEN json_quote(json_extract(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"aliases\"'')) END"], ["mentions", "integer", "CAST(CASE WHEN json_type(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"mentions\"'') IN (''integer'', ''real'') AND json_extract(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"mentions\"'') = CAST(json_extract(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"mentions\"'') AS INT) THEN json_extract(CASE WHEN item.type = ''object'' THEN item.value END, ''$.\"mentions\"'') END AS INT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}','{}',NULL);
INSERT INTO "pipeline_jobs" VALUES('notes','180b252772114993','openai:sim',2,2,2,0,6,0,1419,127,1.67299999999999979109e-03,'{"extracted_notes": [["document_id", "own", "pointer.document_id"], ["said", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"said\"'') = ''text'' THEN json_extract(result.record, ''$.\"said\"'') END AS TEXT)"], ["length", "integer", "CAST(CASE WHEN json_type(result.record, ''$.\"length\"'') IN (''integer'', ''real'') AND json_extract(result.record, ''$.\"length\"'') = CAST(json_extract(result.record, ''$.\"length\"'') AS INT) THEN json_extract(result.record, ''$.\"length\"'') END AS INT)"], ["share", "number", "CAST(CASE WHEN json_type(result.record, ''$.\"share\"'') IN (''integer'', ''real'') THEN json_extract(result.record, ''$.\"share\"'') END AS REAL)"], ["day", "date", "CAST(CASE WHEN json_type(result.record, ''$.\"day\"'') = ''text'' AND date(json_extract(result.record, ''$.\"day\"''), ''+0 days'') = json_extract(result.record, ''$.\"day\"'') THEN json_extract(result.record, ''$.\"day\"'') END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}','{}',NULL);
INSERT INTO "pipeline_jobs" VALUES('thanks','8f84cbd27d21b63d','openai:sim',1,1,1,0,2,0,515,21,0.000557,'{"extracted_thanks": [["document_id", "own", "pointer.document_id"], ["said", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"said\"'') = ''text'' THEN json_extract(result.record, ''$.\"said\"'') END AS TEXT)"], ["length", "integer", "CAST(CASE WHEN json_type(result.record, ''$.\"length\"'') IN (''integer'', ''real'') AND json_extract(result.record, ''$.\"length\"'') = CAST(json_extract(result.record, ''$.\"length\"'') AS INT) THEN json_extract(result.record, ''$.\"length\"'') END AS INT)"], ["share", "number", "CAST(CASE WHEN json_type(result.record, ''$.\"share\"'') IN (''integer'', ''real'') THEN json_extract(result.record, ''$.\"share\"'') END AS REAL)"], ["day", "date", "CAST(CASE WHEN json_type(result.record, ''$.\"day\"'') = ''text'' AND date(json_extract(result.record, ''$.\"day\"''), ''+0 days'') = json_extract(result.record, ''$.\"day\"'') THEN json_extract(result.record, ''$.\"day\"'') END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}','{}',NULL);
INSERT INTO "pipeline_jobs" VALUES('reviews','180b252772114993','openai:sim',2,2,2,0,2,0,378,36,0.00045,'{"extracted_reviews": [["document_id", "own", "pointer.document_id"], ["said", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"said\"'') = ''text'' THEN json_extract(result.record, ''$.\"said\"'') END AS TEXT)"], ["length", "integer", "CAST(CASE WHEN json_type(result.record, ''$.\"length\"'') IN (''integer'', ''real'') AND json_extract(result.record, ''$.\"length\"'') = CAST(json_extract(result.record, ''$.\"length\"'') AS INT) THEN json_extract(result.record, ''$.\"length\"'') END AS INT)"], ["share", "number", "CAST(CASE WHEN json_type(result.record, ''$.\"share\"'') IN (''integer'', ''real'') THEN json_extract(result.record, ''$.\"share\"'') END AS REAL)"], ["day", "date", "CAST(CASE WHEN json_type(result.record, ''$.\"day\"'') = ''text'' AND date(json_extract(result.record, ''$.\"day\"''), ''+0 days'') = json_extract(result.record, ''$.\"day\"'') THEN json_extract(result.record, ''$.\"day\"'') END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}','{}',NULL);
INSERT INTO "pipeline_jobs" VALUES('batched','180b252772114993',NULL,0,3,0,0,0,0,0,0,0.0,'{"extracted_batched": [["document_id", "own", "pointer.document_id"], ["said", "text", "CAST(CASE WHEN json_type(result.record, ''$.\"said\"'') = ''text'' THEN json_extract(result.record, ''$.\"said\"'') END AS TEXT)"], ["length", "integer", "CAST(CASE WHEN json_type(result.record, ''$.\"length\"'') IN (''integer'', ''real'') AND json_extract(result.record, ''$.\"length\"'') = CAST(json_extract(result.record, ''$.\"length\"'') AS INT) THEN json_extract(result.record, ''$.\"length\"'') END AS INT)"], ["share", "number", "CAST(CASE WHEN json_type(result.record, ''$.\"share\"'') IN (''integer'', ''real'') THEN json_extract(result.record, ''$.\"share\"'') END AS REAL)"], ["day", "date", "CAST(CASE WHEN json_type(result.record, ''$.\"day\"'') = ''text'' AND date(json_extract(result.record, ''$.\"day\"''), ''+0 days'') = json_extract(result.record, ''$.\"day\"'') THEN json_extract(result.record, ''$.\"day\"'') END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}','{}',NULL);
INSERT INTO "pipeline_jobs" VALUES('packed','1b0cc5c8aaf29e8f',NULL,0,4,0,0,0,0,0,0,0.0,'{"extracted_packed": [["document_id", "own", "pointer.document_id"], ["issues", "json", "CASE WHEN json_type(result.record, ''$.\"issues\"'') IN (''array'', ''object'') THEN json_extract(result.record, ''$.\"issues\"'') WHEN json_type(result.record, ''$.\"issues\"'') IN (''true'', ''false'') THEN json_type(result.record, ''$.\"issues\"'') WHEN json_type(result.record, ''$.\"issues\"'') <> ''null'' THEN json_quote(json_extract(result.record, ''$.\"issues\"'')) END"], ["names", "json", "CASE WHEN json_type(result.record, ''$.\"names\"'') IN (''array'', ''object'') THEN json_extract(result.record, ''$.\"names\"'') WHEN json_type(result.record, ''$.\"names\"'') IN (''true'', ''false'') THEN json_type(result.record, ''$.\"names\"'') WHEN json_type(result.record, ''$.\"names\"'') <> ''null'' THEN json_quote(json_extract(result.record, ''$.\"names\"'')) END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_packed__issues": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.key"], ["value", "text", "CAST(CASE WHEN item.type = ''text'' THEN item.value END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_packed__names": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.key"], ["value", "text", "CAST(CASE WHEN item.type = ''text'' THEN item.value END AS TEXT)"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}','{}',NULL);
CREATE TABLE pipeline_labels (
	job TEXT NOT NULL, 
	document_id TEXT NOT NULL, 
	result_id INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (job, document_id)
);
INSERT INTO "pipeline_labels" VALUES('cases','c0',1,'2025-01-15 23:40:12.665072');
CREATE TABLE pipeline_masks (
	job TEXT NOT NULL, 
	mask JSON NOT NULL, 
	PRIMARY KEY (job)
);
INSERT INTO "pipeline_masks" VALUES('cases','[["email"],["customer"],[]]');
INSERT INTO "pipeline_masks" VALUES('packed','[["email"],[],[]]');
CREATE TABLE pipeline_packs (
	batch_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	members JSON NOT NULL, 
	PRIMARY KEY (batch_id, number)
);
INSERT INTO "pipeline_packs" VALUES(2,1,'{"kw12bg":35,"qh15tz":36,"zz29fb":37,"cr08cb":38}');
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
	seq BIGINT NOT NULL, job_version TEXT, 
	PRIMARY KEY (job, document_id)
)
 WITHOUT ROWID

;
INSERT INTO "pipeline_records" VALUES('cases','c0',1,1,'1b0cc5c8aaf29e8f');
INSERT INTO "pipeline_records" VALUES('cases','c1',13,11,'1b0cc5c8aaf29e8f');
INSERT INTO "pipeline_records" VALUES('cases','c2',3,3,'1b0cc5c8aaf29e8f');
INSERT INTO "pipeline_records" VALUES('cases','c3',4,4,'1b0cc5c8aaf29e8f');
INSERT INTO "pipeline_records" VALUES('cases','c4',5,5,'1b0cc5c8aaf29e8f');
INSERT INTO "pipeline_records" VALUES('cases','c5',6,6,'1b0cc5c8aaf29e8f');
INSERT INTO "pipeline_records" VALUES('cases','c6',7,7,'1b0cc5c8aaf29e8f');
INSERT INTO "pipeline_records" VALUES('cases','c7',8,8,'1b0cc5c8aaf29e8f');
INSERT INTO "pipeline_records" VALUES('cases','c8',9,9,'1b0cc5c8aaf29e8f');
INSERT INTO "pipeline_records" VALUES('cases.naming','issues:1',14,4,'53ca25f6827b8240');
INSERT INTO "pipeline_records" VALUES('cases.naming','issues:2',12,2,'53ca25f6827b8240');
INSERT INTO "pipeline_records" VALUES('feedback','007',17,1,'3842a884ef6b5f1d');
INSERT INTO "pipeline_records" VALUES('feedback','963dc87a32a0a10b7887038dc0d51ff2',19,5,'3842a884ef6b5f1d');
INSERT INTO "pipeline_records" VALUES('feedback','repaired',20,4,'3842a884ef6b5f1d');
INSERT INTO "pipeline_records" VALUES('feedback','resolved',21,6,'3842a884ef6b5f1d');
INSERT INTO "pipeline_records" VALUES('feedback','twin',17,2,'3842a884ef6b5f1d');
INSERT INTO "pipeline_records" VALUES('feedback','中文',18,3,'3842a884ef6b5f1d');
INSERT INTO "pipeline_records" VALUES('framed','7',15,1,'1b0cc5c8aaf29e8f');
INSERT INTO "pipeline_records" VALUES('framed','8',16,2,'1b0cc5c8aaf29e8f');
INSERT INTO "pipeline_records" VALUES('news','n1',22,1,'50ae977110e5b9f9');
INSERT INTO "pipeline_records" VALUES('news','n2',23,2,'50ae977110e5b9f9');
INSERT INTO "pipeline_records" VALUES('notes','long',25,2,'180b252772114993');
INSERT INTO "pipeline_records" VALUES('notes','short',24,1,'180b252772114993');
INSERT INTO "pipeline_records" VALUES('reviews','r1',27,1,'180b252772114993');
INSERT INTO "pipeline_records" VALUES('reviews','r2',28,2,'180b252772114993');
INSERT INTO "pipeline_records" VALUES('thanks','t1',26,1,'8f84cbd27d21b63d');
CREATE TABLE pipeline_redos (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	job TEXT NOT NULL, 
	job_version TEXT NOT NULL, 
	command TEXT NOT NULL, 
	model TEXT, 
	is_closed BOOLEAN DEFAULT 0 NOT NULL
);
CREATE TABLE pipeline_removals (
	job TEXT NOT NULL, 
	document_id TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	removed_at DATETIME NOT NULL, 
	PRIMARY KEY (job, document_id)
);
INSERT INTO "pipeline_removals" VALUES('cases','c9',12,'2025-01-15 23:40:12.707771');
INSERT INTO "pipeline_removals" VALUES('cases.naming','issues:1',3,'2025-01-15 23:40:12.707771');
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
, unabridged JSON);
INSERT INTO "pipeline_results" VALUES(1,1,1,1,1,'cases','1b0cc5c8aaf29e8f','openai:sim','2025-01-15 23:40:11.197692','{"issues":["late late0"],"names":["Acme Inc"]}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(2,2,1,2,1,'cases','1b0cc5c8aaf29e8f','openai:sim','2025-01-15 23:40:11.197692','{"issues":["late late1"],"names":["Acme Inc"]}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(3,3,1,3,1,'cases','1b0cc5c8aaf29e8f','openai:sim','2025-01-15 23:40:11.197692','{"issues":["late late2"],"names":["Acme Inc"]}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(4,4,1,4,1,'cases','1b0cc5c8aaf29e8f','openai:sim','2025-01-15 23:40:11.197692','{"issues":["late late3"],"names":["Acme Inc"]}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(5,5,1,5,1,'cases','1b0cc5c8aaf29e8f','openai:sim','2025-01-15 23:40:11.223946','{"issues":["torn torn0"],"names":["ACME"]}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(6,6,1,6,1,'cases','1b0cc5c8aaf29e8f','openai:sim','2025-01-15 23:40:11.223946','{"issues":["torn torn1"],"names":["ACME"]}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(7,7,1,7,1,'cases','1b0cc5c8aaf29e8f','openai:sim','2025-01-15 23:40:11.223946','{"issues":["torn torn2"],"names":["ACME"]}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(8,8,1,8,1,'cases','1b0cc5c8aaf29e8f','openai:sim','2025-01-15 23:40:11.223946','{"issues":["torn torn3"],"names":["ACME"]}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(9,9,1,9,1,'cases','1b0cc5c8aaf29e8f','openai:sim','2025-01-15 23:40:11.223946','{"issues":["late for ann@example.com"],"names":["Ann Lee"]}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(12,12,1,12,3,'cases.naming','53ca25f6827b8240','openai:sim','2025-01-15 23:40:12.239037','{"name":"Late"}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(13,13,1,NULL,NULL,'cases','1b0cc5c8aaf29e8f','person','2025-01-15 23:40:12.665072','{"issues":["late late1"],"names":["Acme"]}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(14,14,1,13,5,'cases.naming','53ca25f6827b8240','openai:sim','2025-01-15 23:40:12.966750','{"name":"Torn"}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(15,15,1,14,6,'framed','1b0cc5c8aaf29e8f','openai:sim','2025-01-15 23:40:13.220765','{"issues":["late late0"],"names":["Acme Inc"]}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(16,16,1,15,6,'framed','1b0cc5c8aaf29e8f','openai:sim','2025-01-15 23:40:13.238494','{"issues":["late late1"],"names":["Acme Inc"]}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(17,17,1,16,7,'feedback','3842a884ef6b5f1d','openai:sim','2025-01-15 23:40:13.413947','{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(18,18,1,17,7,'feedback','3842a884ef6b5f1d','openai:sim','2025-01-15 23:40:13.449353','{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(19,23,1,22,7,'feedback','3842a884ef6b5f1d','openai:sim','2025-01-15 23:40:13.449353','{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(20,19,1,23,7,'feedback','3842a884ef6b5f1d','openai:sim','2025-01-15 23:40:13.449353','{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(21,24,1,NULL,NULL,'feedback','3842a884ef6b5f1d','person','2025-01-15 23:40:13.548453','{"sentiment":"neutral","key_issues":["late delivery"],"product":null,"customer_priority":"medium","requires_followup":true}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(22,25,1,26,8,'news','50ae977110e5b9f9','openai:sim','2025-01-15 23:40:13.705764','{"entities":[{"name":"林知远","type":"person","aliases":[],"mentions":1},{"name":"Quillon","type":"organization","aliases":[],"mentions":2}],"summary":"Some news.","language":"en"}','[]','[{"path":"/entities/0/name","start":2,"end":5},{"path":"/entities/1/name","start":11,"end":18},{"path":"/entities/1/name","start":24,"end":31}]',NULL);
INSERT INTO "pipeline_results" VALUES(23,26,1,27,8,'news','50ae977110e5b9f9','openai:sim','2025-01-15 23:40:13.724329','{"entities":[],"summary":"Some news.","language":"en"}','[{"path":"","code":"no_entities","message":"No entities were found."}]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(24,27,1,28,9,'notes','180b252772114993','openai:sim','2025-01-15 23:40:13.889934','{"said":"A short note.","length":13,"share":0.25,"day":"2024-02-29"}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(25,28,1,33,9,'notes','180b252772114993','openai:sim','2025-01-15 23:40:13.932885','{"said":"{\"said\":\"{\\\"said\\\":\\","length":90,"share":0.25,"day":"2024-02-29"}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(26,29,1,36,10,'thanks','8f84cbd27d21b63d','openai:sim','2025-01-15 23:40:14.180807','{"said":"ann","length":3,"share":0.25,"day":"2024-02-29"}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(27,30,1,37,11,'reviews','180b252772114993','openai:sim','2025-01-15 23:40:14.421149','{"said":"Review r1.","length":10,"share":0.25,"day":"2024-02-29"}','[]','[]',NULL);
INSERT INTO "pipeline_results" VALUES(28,31,1,38,11,'reviews','180b252772114993','openai:sim','2025-01-15 23:40:14.436207','{"said":"Review r2.","length":10,"share":0.25,"day":"2024-02-29"}','[]','[]',NULL);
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
, hindrance TEXT, paused_until DATETIME, left_nothing BOOLEAN DEFAULT 0 NOT NULL);
INSERT INTO "pipeline_runs" VALUES(1,'run','cases','openai:sim','host',1,NULL,'2025-01-15 23:40:11.074615','2025-01-15 23:40:11.246660','2025-01-15 23:40:11.246660',NULL,2,10,0,3,2.02100000000000022681e-03,0.0,0.0,NULL,'2025-01-15 23:40:11.235607',0);
INSERT INTO "pipeline_runs" VALUES(2,'encode','cases','openai:vectors','host',1,NULL,'2025-01-15 23:40:11.942985','2025-01-15 23:40:12.112587','2025-01-15 23:40:12.112587',NULL,0,0,0,0,0.0,0.0,0.0,NULL,'2025-01-15 23:40:11.949869',0);
INSERT INTO "pipeline_runs" VALUES(3,'group','cases.naming','openai:sim','host',1,NULL,'2025-01-15 23:40:12.174047','2025-01-15 23:40:12.257635','2025-01-15 23:40:12.257635',NULL,2,2,0,2,3.90999999999999963036e-04,0.0,0.0,NULL,'2025-01-15 23:40:12.247789',0);
INSERT INTO "pipeline_runs" VALUES(4,'run','cases','openai:sim','host',1,NULL,'2025-01-15 23:40:12.847840','2025-01-15 23:40:12.880271','2025-01-15 23:40:12.880271',NULL,0,0,0,0,0.0,0.0,0.0,NULL,NULL,0);
INSERT INTO "pipeline_runs" VALUES(5,'group','cases.naming','openai:sim','host',1,NULL,'2025-01-15 23:40:12.936419','2025-01-15 23:40:12.989644','2025-01-15 23:40:12.989644',NULL,1,1,0,1,0.000188,0.0,0.0,NULL,'2025-01-15 23:40:12.982278',0);
INSERT INTO "pipeline_runs" VALUES(6,'run','framed','openai:sim','host',1,NULL,'2025-01-15 23:40:13.186859','2025-01-15 23:40:13.257266','2025-01-15 23:40:13.257266',NULL,2,2,0,2,0.0,0.0,0.0,NULL,'2025-01-15 23:40:13.247693',0);
INSERT INTO "pipeline_runs" VALUES(7,'run','feedback','openai:sim','host',1,NULL,'2025-01-15 23:40:13.376133','2025-01-15 23:40:13.486033','2025-01-15 23:40:13.486033',NULL,3,5,3,10,1.0745000000000001078e-02,0.0,0.0,NULL,'2025-01-15 23:40:13.476284',0);
INSERT INTO "pipeline_runs" VALUES(8,'run','news','openai:sim','host',1,NULL,'2025-01-15 23:40:13.662694','2025-01-15 23:40:13.742976','2025-01-15 23:40:13.742976',NULL,2,2,0,2,0.002208,0.0,0.0,NULL,'2025-01-15 23:40:13.733424',0);
INSERT INTO "pipeline_runs" VALUES(9,'run','notes','openai:sim','host',1,NULL,'2025-01-15 23:40:13.847170','2025-01-15 23:40:13.952196','2025-01-15 23:40:13.952196',NULL,3,2,0,6,1.67299999999999979109e-03,0.0,0.0,NULL,'2025-01-15 23:40:13.942693',0);
INSERT INTO "pipeline_runs" VALUES(10,'run','thanks','openai:sim','host',1,NULL,'2025-01-15 23:40:14.079600','2025-01-15 23:40:14.207378','2025-01-15 23:40:14.207378',NULL,3,1,0,2,0.000557,0.0,0.0,NULL,'2025-01-15 23:40:14.194258',0);
INSERT INTO "pipeline_runs" VALUES(11,'run','reviews','openai:sim','host',1,NULL,'2025-01-15 23:40:14.368650','2025-01-15 23:40:14.454493','2025-01-15 23:40:14.454493',NULL,2,2,0,2,0.00045,0.0,0.0,NULL,'2025-01-15 23:40:14.443881',0);
INSERT INTO "pipeline_runs" VALUES(12,'run','batched','openai:sim','host',1,NULL,'2025-01-15 23:40:14.578502','2025-01-15 23:40:14.678494','2025-01-15 23:40:14.678494','batches_pending',0,0,0,0,0.0,0.0,0.0,NULL,NULL,0);
INSERT INTO "pipeline_runs" VALUES(13,'run','packed','openai:sim','host',1,NULL,'2025-01-15 23:40:14.804801','2025-01-15 23:40:14.928685','2025-01-15 23:40:14.928685','batches_pending',0,0,0,0,0.0,0.0,0.0,NULL,NULL,0);
CREATE TABLE pipeline_schema_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT pipeline_schema_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "pipeline_schema_version" VALUES('0013');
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
	queued_at DATETIME NOT NULL, redo_id INTEGER DEFAULT 0 NOT NULL, text_bytes BIGINT DEFAULT 0 NOT NULL, 
	CONSTRAINT pipeline_tasks_lease CHECK ((state = 'running') = (lease_expires_at IS NOT NULL))
);
INSERT INTO "pipeline_tasks" VALUES(1,'cases','1b0cc5c8aaf29e8f','292aa56853d02fb202344ddf2e8d7a39','','succeeded',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 23:40:11.052586',0,20);
INSERT INTO "pipeline_tasks" VALUES(2,'cases','1b0cc5c8aaf29e8f','172d0760f92aa3affe7029a564dd978f','','succeeded',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 23:40:11.052586',0,20);
INSERT INTO "pipeline_tasks" VALUES(3,'cases','1b0cc5c8aaf29e8f','adc8cfa6c1acd5b0a376e75cff6e3ad2','','succeeded',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 23:40:11.052586',0,20);
INSERT INTO "pipeline_tasks" VALUES(4,'cases','1b0cc5c8aaf29e8f','58c9dd25ccfed05cc8782ef431edfa30','','succeeded',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 23:40:11.052586',0,20);
INSERT INTO "pipeline_tasks" VALUES(5,'cases','1b0cc5c8aaf29e8f','b002e87b2a95ac934888c1dc7692c29e','','succeeded',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 23:40:11.052586',0,16);
INSERT INTO "pipeline_tasks" VALUES(6,'cases','1b0cc5c8aaf29e8f','6a1e359c80cc226264eb93ba3f9d1fd8','','succeeded',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 23:40:11.052586',0,16);
INSERT INTO "pipeline_tasks" VALUES(7,'cases','1b0cc5c8aaf29e8f','0fff61890ace9f9196f1108b56bd9d2b','','succeeded',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 23:40:11.052586',0,16);
INSERT INTO "pipeline_tasks" VALUES(8,'cases','1b0cc5c8aaf29e8f','ab05810be60045186bd558a5ce698aab','','succeeded',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 23:40:11.052586',0,16);
INSERT INTO "pipeline_tasks" VALUES(9,'cases','1b0cc5c8aaf29e8f','b48c09707503987e2fda149b5b3e64a3','','succeeded',1,1,1,1,0,0,1,NULL,NULL,'2025-01-15 23:40:11.052586',0,33);
INSERT INTO "pipeline_tasks" VALUES(12,'cases.naming','53ca25f6827b8240','37821664eb8335a87b2f7b0262b45b79','','succeeded',1,1,1,1,0,0,3,NULL,NULL,'2025-01-15 23:40:12.154626',0,72);
INSERT INTO "pipeline_tasks" VALUES(13,'cases','1b0cc5c8aaf29e8f','172d0760f92aa3affe7029a564dd978f','c1','succeeded',1,1,1,0,0,0,NULL,NULL,NULL,'2025-01-15 23:40:12.665072',0,20);
INSERT INTO "pipeline_tasks" VALUES(14,'cases.naming','53ca25f6827b8240','f2eda3be9d6ffe3d98fccac3c9f38439','','succeeded',1,1,1,1,0,0,5,NULL,NULL,'2025-01-15 23:40:12.922787',0,38);
INSERT INTO "pipeline_tasks" VALUES(15,'framed','1b0cc5c8aaf29e8f','37cd1becd24a8e4d4d72c5e0b5ba6d1c','','succeeded',1,1,1,1,0,0,6,NULL,NULL,'2025-01-15 23:40:13.169608',0,20);
INSERT INTO "pipeline_tasks" VALUES(16,'framed','1b0cc5c8aaf29e8f','116ec24c6be4d9972ad0fec3e322bd9e','','succeeded',1,1,1,1,0,0,6,NULL,NULL,'2025-01-15 23:40:13.169608',0,20);
INSERT INTO "pipeline_tasks" VALUES(17,'feedback','3842a884ef6b5f1d','cca31fbf26b100a0bdcd28be09d080a2','','succeeded',1,1,1,1,0,0,7,NULL,NULL,'2025-01-15 23:40:13.360044',0,17);
INSERT INTO "pipeline_tasks" VALUES(18,'feedback','3842a884ef6b5f1d','1a69c7db99f3a5b48390d188c5cf6e02','','succeeded',1,1,1,1,0,0,7,NULL,NULL,'2025-01-15 23:40:13.360044',0,19);
INSERT INTO "pipeline_tasks" VALUES(19,'feedback','3842a884ef6b5f1d','df771aa9da409c8004fd944d282f5788','','succeeded',1,1,1,1,0,0,7,NULL,NULL,'2025-01-15 23:40:13.360044',0,11);
INSERT INTO "pipeline_tasks" VALUES(20,'feedback','3842a884ef6b5f1d','4f8d0019b7438463bf07724b3b1facfa','','failed',1,1,1,1,0,0,7,NULL,NULL,'2025-01-15 23:40:13.360044',0,13);
INSERT INTO "pipeline_tasks" VALUES(21,'feedback','3842a884ef6b5f1d','497486abbe794f6217b484e9a4550875','','failed',1,1,1,1,0,0,7,NULL,NULL,'2025-01-15 23:40:13.360044',0,12);
INSERT INTO "pipeline_tasks" VALUES(22,'feedback','3842a884ef6b5f1d','609208b872dc1b080b584518e00e80fb','','failed',1,1,1,1,0,0,7,NULL,NULL,'2025-01-15 23:40:13.360044',0,27);
INSERT INTO "pipeline_tasks" VALUES(23,'feedback','3842a884ef6b5f1d','963dc87a32a0a10b7887038dc0d51ff2','','succeeded',1,1,1,1,0,0,7,NULL,NULL,'2025-01-15 23:40:13.360044',0,19);
INSERT INTO "pipeline_tasks" VALUES(24,'feedback','3842a884ef6b5f1d','609208b872dc1b080b584518e00e80fb','resolved','succeeded',1,1,1,0,0,0,NULL,NULL,NULL,'2025-01-15 23:40:13.548453',0,27);
INSERT INTO "pipeline_tasks" VALUES(25,'news','50ae977110e5b9f9','1d23c924ed60b04139ee55576af713c0','','succeeded',1,1,1,1,0,0,8,NULL,NULL,'2025-01-15 23:40:13.645342',0,46);
INSERT INTO "pipeline_tasks" VALUES(26,'news','50ae977110e5b9f9','12d359c2c0f9b59f7b526fedb858e23d','','succeeded',1,1,1,1,0,0,8,NULL,NULL,'2025-01-15 23:40:13.645342',0,17);
INSERT INTO "pipeline_tasks" VALUES(27,'notes','180b252772114993','fcb84bfb018c98da2771c3971adcbdc1','','succeeded',1,1,1,1,0,0,9,NULL,NULL,'2025-01-15 23:40:13.830609',0,13);
INSERT INTO "pipeline_tasks" VALUES(28,'notes','180b252772114993','10c2add3068c730d0f52553816e9a2b5','','succeeded',1,1,1,1,0,0,9,NULL,NULL,'2025-01-15 23:40:13.830609',0,251);
INSERT INTO "pipeline_tasks" VALUES(29,'thanks','8f84cbd27d21b63d','49915e0d7d4b402e3017d010bc1c0e83','t1','succeeded',1,1,1,1,0,0,10,NULL,NULL,'2025-01-15 23:40:14.057681',0,3);
INSERT INTO "pipeline_tasks" VALUES(30,'reviews','180b252772114993','e53e543e00cc9bfc013d8adb1c033b26','','succeeded',1,1,1,1,0,0,11,NULL,NULL,'2025-01-15 23:40:14.341597',0,10);
INSERT INTO "pipeline_tasks" VALUES(31,'reviews','180b252772114993','d8337c4cee60632c62327f2f27ff83f6','','succeeded',1,1,1,1,0,0,11,NULL,NULL,'2025-01-15 23:40:14.341597',0,10);
INSERT INTO "pipeline_tasks" VALUES(32,'batched','180b252772114993','7c3f1911b3aca20ab3d8ba4c0073cf96','','batched',1,1,1,1,0,0,NULL,1,NULL,'2025-01-15 23:40:14.559736',0,15);
INSERT INTO "pipeline_tasks" VALUES(33,'batched','180b252772114993','4787b9daf85a9f38d397c9a56ffee225','','batched',1,1,1,1,0,0,NULL,1,NULL,'2025-01-15 23:40:14.559736',0,15);
INSERT INTO "pipeline_tasks" VALUES(34,'batched','180b252772114993','09d8b01ad2ea1ffc1a7d11d01a8b3085','','batched',1,1,1,1,0,0,NULL,1,NULL,'2025-01-15 23:40:14.559736',0,15);
INSERT INTO "pipeline_tasks" VALUES(35,'packed','1b0cc5c8aaf29e8f','baf1ded6a8768921c2fe6844e9a5bed1','','batched',1,1,1,1,0,0,NULL,2,NULL,'2025-01-15 23:40:14.784445',0,31);
INSERT INTO "pipeline_tasks" VALUES(36,'packed','1b0cc5c8aaf29e8f','10c9ee735f0beb5230b93360cc18a93a','','batched',1,1,1,1,0,0,NULL,2,NULL,'2025-01-15 23:40:14.784445',0,31);
INSERT INTO "pipeline_tasks" VALUES(37,'packed','1b0cc5c8aaf29e8f','dc0c385618b8d3f6154ea8c33168dda8','','batched',1,1,1,1,0,0,NULL,2,NULL,'2025-01-15 23:40:14.784445',0,31);
INSERT INTO "pipeline_tasks" VALUES(38,'packed','1b0cc5c8aaf29e8f','87b16f49f08d7708857e2a139e6f4df0','','batched',1,1,1,1,0,0,NULL,2,NULL,'2025-01-15 23:40:14.784445',0,31);
CREATE TABLE pipeline_vectors (
	value_id INTEGER NOT NULL, 
	job TEXT NOT NULL, 
	field TEXT NOT NULL, 
	vector BLOB NOT NULL, 
	PRIMARY KEY (value_id)
);
INSERT INTO "pipeline_vectors" VALUES(1,'cases','issues',X'8AAE9525D0A830AE21A0142CB624FCA2AE2FAE9F3290F8A359AE91ACB1913029FBA8F22E47AE0EA9C12B6314D22F1024AC27242315A4962BE52B73A9CA296726F1AC452408AC332C6E25402D5AB0411899A9BCA6C42E01A40A26AEAC85A62F2CE2ADF22F8521BAAE6B297EA93D20E92AF1AB912C4FA2BFAFA12227AD40298825B1304D19A72EF02B452E27ABE1AC7BA82A24282C35222A2995AB492C6CA5D4925BA81027FFA3A71D392B2AAD4928452C7F2D1E93E9ADAF21AE28F71022B134A6A1AD4E31B120F099152658A87FABA029A2AA84A71A2BB3951C2C132AC6A994235227D5A5B5AC2EACA528A327DF2C341E47A0082D0D287D953A251DAF9B2082AC52309D22402C7EACF6291BB080245A2608AE9620C72B60B099AA6C2BE0251B1F9927A4A5BA2869A8289FDAA522AC2D283D3075A6AE1F562B0398FCA2312F3EA8939B28A410A91C2DDA2A7327042C28A92F2F04ACCA306294B32B99271C2ACD22A99D322D362D2D2F9BACB12C47A8E79765A49EAD65AEEDAB9EADAEAB09AC9F2E89AA161F14A8499B4EAC202DACAA07A9A1AD19A87628C0A0E32CF829432E8E9DCEA5652FD425BAB0132A092D80AC46A89CA629AA312C46A15BA8769D47ADFF2AE02C5A2CA1AA30A5CB2E14AE1225F62DFA29B79D16A9EEA844A808B0029F26A8A52BE822DC2570AEC320E3A68CA41FA773AAE42970AFFB20D81B87AA12A7B82F');
INSERT INTO "pipeline_vectors" VALUES(2,'cases','issues',X'1FAAF6258CACE7A7F8181D2AEF99BEAFA52E8125801D99AA7EACD623D9ABCDA48EA60D2D5EB0F8A2752AB32D032AAA253725A51723A9DC2EAE280DAABC1BBC27A1A3DAA03F271323A128832ED6B0042D9DAD83A9E72FE8A41227F7250B29052FC1ADFA2CE0ACDBA315A31323102FAB28FFA4F72EACA9FFADE49DFFAC652939A9392EFE2A74241C2F6628352218B187A643A80A2CEB2663AF2AA8012930238EA527A1C92A22A9B723BD2E38AF04274725192F3CA94999ED298B1C9E245EAD8CA5ECAC2F309CAB862F1F2B771F1FA4761F0719A1A59A222328622B42AC83A8BB2C3B2CB81837B049AC3B2C952CB2300229B228E7296394762AC2AA5A1B60A77BAD5D2C4C2D842B41B08D2C00AE0328F72A29B04689662871B1EFA9892FD620C5A9241F8DADEF19DBA501A925ACD8AD7B29432653A642AA8F2DC5A87426F7293CAA152A9E245AA84A2D7130BF25E52A5EAC6B210A28932C2FAFAE26FD289922972708A95F1E1B2804A399AD472D23ACECA93F2AFFACDCAB8B1917AAF5A959A98A2C95A8F3AB6220FE2AE4ABE92C8FAC94AB6C92679FA4251D28032CDDA08630FEA483A84B2A9898E8B08E2228309DAC269DDDA08824042DAB2772AAB4A961A087AAC525BA2D42A5B027521FD2A6649FE515AE200A1F481E6B20FBAC74AF8225F7A3B9A58C2DB324C6A9E3A3FAA57526B3274DAFAA2593A8CDADFB2E261B96AC2530');
INSERT INTO "pipeline_vectors" VALUES(3,'cases','issues',X'E0ADAEA428A5D8ACE6A4D32F1A1DCEA6FF2EE42C88A9D5A39FACE4A5BBAA66A1EDA134282AB09DA22A2C4F8DBE2C27292C08262870AAFF2C192CEFABC02AAD278AA9B7A8DE265B9C1BA3972D6AB15B2410AC032004308524BA282F9CBB266B2EB8AFCA2B52A60915979A9CA1282E5F2C7DA5462D13A9B1ACF92D1228BF2B34A5272FBC21C924D12C542FB1281FAF121B31A8BD2A86A5DAA87EA88629549FE5AABE20059886ACED2A6B2E00AC342C5627F12CA5A680A51B28C122CF1FCBAC1AA969AD1130C618492A272D1212EDA44E29022869AB77A97D24C32A691D03AD522B8A280828CAAD70AD6D2A542C1A304AA34FA94D2B26274C2BC727D7AE7BA30AB0B8303125212EF2ACBB297EAD949C691DC5B0BAA8AB2638B0D0A1AA2D512650A29225F0A919280CA02CAD73AC4DA8F52EA72C18A32BA9F22C42A511A9122EC614A12833265EAEDC2C1E2F70A9D22D4EAB4A2B3B17D02C4928032AE52BA62D762DB3A37529C62B212A63B0362CBDAC4A9CBFAAC2AEDDA6B32B3CAF61AC2DA9B62094B0D22485A608242BABD42B52AD52AC7EA94727D0287B2BB02E1B8FDD2E75AA12A2F72DE02704AEC31F4A2F51AE7B2044209DA54B2C392CC4A8C69C31284C23E52C052D92A84B227829ABA94AAA0DA8BA21A62728A6CD048E1CC4B06C9DFEAC69261B2D99264FABD7A7C6282C9ED0A28DAB0CA03099DF288828EF22F8ADA730');
INSERT INTO "pipeline_vectors" VALUES(4,'cases','issues',X'F2AAAC1FE4A982AC8EA3E7289F2405AAF32EE92CA1A83699C6AE04AA35AD6C0B369876A4FFB080A9EF2963284A2EA128BD2CD328C9A91330CF255BA073294620B79D77207AA87DA81BA4582E8CB0162CB9ADFAA8852FCC299522D227192D7D2C40AF572DCEAB9DA40B271AA9182C692CB827812AD7AA4AACDDA8EDA80B25E49E422E3E27771F0D20702FA4A520B0A82607219A2FB42760ACDCAB6022B9A789ADD3A2D8A888A9B81FF22ECAAC3A2DE61B2930541C12ACEA2BDD2B7A217BAD589E8CAE662EA1AAAA2B5B2E3429C8A95024A62830A9D11D0D9D072CDAAA57AAFE2C452D1C2C88B036AB2E2B152DFB30DE9A371DBC29139F832BB5A8B8A509AA9FAD0E2C192C0930B6AD0725F1AF9E2A72281CB03F28DE26AEAF34AF642E351610A5A428E0AE5229AD9851ADCAA5AEA4BD2C872CCFA2D3A7342C28A44D22153053A3212829A2B71F382DE02F601DE02417A9032F59988B30BFA7FA226C2C8C2CFB2C3B29FD2A7C2C6F2B8EAD972E84A36829DD26E8A5C3ABD7A67AAA23ABC9A93D2B84AB1D1E75AC5B28AFA15E29652001A16BAA6CA67426362DEF26A1249D2EC4AE06241B2D6D267FAEE726462E4BAF5A24AB275EAA3E2EEC2A72ACB6A75E9D4BA86224152B129D49A887953CA938A664A52A9C6A28739FCE2B6AAA2AB03EA1F9AABF241A2CE92C15A88D200528001824A0AEA92FA600A8F6A766269AA396ABB830');
INSERT INTO "pipeline_vectors" VALUES(5,'cases','issues',X'33ACA4A4F9A082A88C99BA2D1420CEACCE2DA13004239EA98AAC39A3D9AD9E25E3255B2B2CB2EBA8192D13255E30152A3A20662A90A6B628B6229EADCD29F32C15A971A803A144137A273E313BB198A300A98C1BC42DD1A6BBA401A12626EB2E09AF4B2F78AD4820CB2AEBA9DD1E7E2561A18B2C25A063AAF12704A6802CD9A3FE2D122B092C1C2FDA2DC3AC35AE641E20A81F2F0D2796A86DAC09240CAAF0A02424372C96A47E2F8E2C7DAC2D2C2424A22C342553A3B628FC226AA5AFAD81A23BAC3230C2A7B02D592FC99C9AA9852E79241BA64BA46F18C82A6CA3F9AF342DB22AD327DBAC84A9791D0126D22EA9A36A274E2661A90E17DBAC2AA74BA1F1AB1D3136251F2F11AC7D26A0ADBA2CFBA601B0C42DC02919B102260E30F427511EDF9859ADCB2535A961ADD0AC1CA8B529132E28241EAA122B8827A3AC24305EAE6F20D9A105A9902E532DC823972A3FA8E02C36A4BD2C41AB1D28822D782C8B2D2C281429752A7827E7ACE02D44AA2AA2C62C2BA86C9DA589B8AADDA935AA252897AD609C38A0922C0B9BC4274BAD5CA939AC32211F25AF2A872AAE23122EA5AD1616EF1DC4239BAF1027282B41A96F27029071AB382E902B36A929A9FFAA3D2BC62E15281FAE9829DF2500AA60A7B123B723742BA80D2221E7A672AFAEA9F1A8B99F4E2B029839AA5BA8CB1F4A2621A250ACBFA8E0ACBBA98128100DDDA9942C');
INSERT INTO "pipeline_vectors" VALUES(7,'cases','issues',X'42B0182FEC2A1028479E91AB5A2BD22A7B22149CC79E5B2F0C2CB8212F2EF42A25A5BAA4512C81A32CA7F6AADEAC349FC2ACDFAF2BA27AAC9026D3A97B2BEA1CC4A6C2AEA2A68C2934AFA4293F2765AE9D2CE42CEB2E6EA3E13051A88CA7CE2AC22DADA4FE2E02ADC52CB310C928EAA7EDA366A423A2192B10A9BEA8B028B22BE5AB7BA78A24C23081AF3628E6B1E2A3C4A73D280A9EFDA143A845A8C928FAADB0A30BA266AD2426AFA80230D6AA02311F12EBAC9F2D922FD3296BAE0D2E85A9062AA4A9641A4E28AA2BEE2A8B1D8A0F6C29E8A15297E39CB71BF7A8C3A760A9C52D0CAE80AE042C6CAFABAC1F1EEFA128141BADD7A3DEAC261653A969288E241BAB5827D92A279D822673252C28752D7DA9BB9CFD9D9FAF24297BA950A43325EAA747ABDEA55DAC56242C30423033213E981192A6ABF62A2A25662CB6AF45A9C821AF21BFA62229A52952A6E6A5A32420AC86941325DD9822AF32A4F426B528D0302427BAACB92158A968300A8A4094EDA55A283FA568A8A7AC4127B1A77AA7852B5E2D5FAC6D2E6C26782950ADC1946526BB28BEAD0F2009A80B269CA9D3AB57AAFFA4A0301CA146A4D8AEB52C4DAAB728902256AB5D2C422A912ACF2A0629B42789B08926162E18AB4EAC812B86AA27A7A82AC39DEE2C392179A899A5DF29C8AC39A9D0AC7228B096AD2866AD2F2ADDAF10A52E2B931CC6B228A043AEAB26');
INSERT INTO "pipeline_vectors" VALUES(8,'cases','issues',X'6DADBB2E642A15AA562A72A9812604276E2902999DAC8E222D28DFA6E32A4F2C4BACD99F7A2DECADEBABFCABE4AC93A95AAE32AE3F9417ADB9A5052AAF2BF72A7BA706AE4C2180A7F9AC002D2028ECAC022DE02DB1304BA4D02E6FA9B2298C25972CD422E62A7CACF72BA7269428C0ACBFA2DCA5A0A0992152A770A53D22332A76ACBCA55B2A1A2EADAB0A2537B013A802A430275D23A0244F9355AD60260EAAA5A69EA9D9ACE2258729CF2C46B0113365A94BAAE02A592C121E05ABCF2D8EA9462869A9BA2C4524192710A5D6AA1C2C452863281A0E1693FBA9B8A9BBA6A6A3592CFBADDBAC552BD0AEA5AB2324D024BC26ACAC512040AE9B284BA53422182374ABF82F772776207C2AFDA0601F9A2769ACB79A1EA5D8ADE528E3A40028222D37ACFEACF5AC54A701ACE4316A2F6A29DE992C22801EFD2C282B502F4DB008A907A92C2CB61923226817F3A9DF96612D14ABDC26869F022CC1AB8D9E0426AC9F682F7CAA04A90CA60327E02F322547214FAD702C341919A879AE1B2A05A7FD2AD1A7822427B02A2D2E2C3224A7AFCDA2141DF42607B0B0A5B029B797902224A98DA32BAB532FA0A9BC1B6BAFB9268E2BD025E82B67AC90A0462C03290B2F99AA059952B162AC082BBBA579A32DA3F0A17EAC02A3AC24362D5126C3ADDDA94E2009A2782743AB85220129382D19AF0E2F39AE2BA9C42847ACF1B1B4AC74AA50A0');
INSERT INTO "pipeline_vectors" VALUES(9,'cases','issues',X'57AA312E1D1B9DA6B52B14AB9DA2032C2D269B2735A48C2B80293596B8225A2D15ACBCAB10268FAE9A221F2804AA412AD5AA01AE1D2409B027A79021972A5F2724AC98AA96A523A098AB4C2DF01DC2AA9D2E982E193097A5B73159A8EEA17DA0B82FC7AC672E90A856305E290F2A7FA59D24F1A5FF285E3097AD1FA50C22D52814AA65A64F2B7C2EC9AC3C9EBCAF44289CA567280B29CB9982AB4521E72693AF83A728A22EAC52286FA1822E02A7FF306D22A0AA9B2C3D29C12310AD912C2CAB459CB3ACAB2DF12C33292126A7ADC7A933A10F28C5A9252D26A668A3ACA15B28862F19AECEAA5B2C6BAFB6A9042801A8B52A6CAD5DA809992514A4A90D25E529F4A9FB264C2C84284F2C8E96ABA8962C96A900AB89A59FAD21245229152A152361AE3FABF9A8AAA8C8A38C30B12847A678AB5D2CFBACA927D82A5F2D45B002B02EA9682C50A9CC291B2C76A5C3A9FF2064AAF025BC943B2FDDAC3026272DE1292A3076A680AB1020F42603311E9B5C23682A152EC59ED6A705A8E72A44A95D2BA2A819292EABF92D4521AF28E2AC57A5772408A919AC17A78E2602A8BD29ADAAADA66728332D632259A6C9ADF72A5B9D00A6AB26E5ACC993691DEC8B162B31AC9B2B4EB36AA17C256B9D0BACE22B52A91E99E4A80F215C28662DF6AC63287C2E27A044A8BCA83CA765A48B2A2DB0412DA6AE42A2CD2812A96AB104A7E4AD412A');
INSERT INTO "pipeline_vectors" VALUES(10,'cases','issues',X'3AAC53251C2977979B2667A8DC29282683A319215F92182BE52C9F262D2FC82736A96E2C332EAFAF63AC96A87CAC2D9EEAADE3AFAD292AAD67A3B6A45D2F7192DFAB00AF4CACD0A2B4B0692D261CA3AB482ACF2DA930B42AE53072A53B231BA24530A119012DF5AC672CC4A5192BB4A9092979A4F224882A04AFDB9F0D27362491A9809CA029F32D59AF462AB1B17FAD1BAB1928A89ED728D7A8D1AD3D29F3AA889F4B2991AACD2CBD21E52E99AA2E2FFDA80BAAA52C0E2E452601ABDF2CC9A88C2CF7AA4B2C4823092901242EA3D72BB226182310A5A799D1A17AA9EAA4A0A53F2CAAAE8DAC6B2DFBB07DA9B9AA37A99C29EEAB8EAC63A7242A6DAA9C28BC2892AFB72BB12D16297E2B18232428592DE4AC3FAE6224EEB0662B06974DA7C99CB6A8F0A899AA5FAC47A61D30CD2FDEA788A62C280928FA2DA6288E2F10AFB0A948209A2CD7A8C922DEAA77A9EDA6C527D4AB9A2B1DA5BD2D81A8C70F602A89A67C2EA4A7D515808BC6A6722F5CA0FBA305AB22280BA64C0D2EAE992A15ABA52C329C782AEAAEE22C1721E7A638ADD027C01F2227F3A8C1AAAC2CBD0D972CDEA9751EFAA7A02C8C2909A064ADC62519295D94262839AF07A6729E7520D51629A9212CCAB0B7AA1B2CDE2714AC252848242EA8DAAA7CAA1D2DE629CCA427A6742989A40898D71BBB248426FB2DADAEB53069AA061867253DA660B0AB1906AC1EA5');
CREATE TABLE pipeline_versions (
	job TEXT NOT NULL, 
	version TEXT NOT NULL, 
	schema JSON NOT NULL, 
	instructions TEXT NOT NULL, 
	created_at DATETIME NOT NULL, request_hash TEXT, 
	PRIMARY KEY (job, version)
);
INSERT INTO "pipeline_versions" VALUES('cases','1b0cc5c8aaf29e8f','{"additionalProperties":false,"properties":{"issues":{"items":{"type":"string"},"title":"Issues","type":"array"},"names":{"items":{"type":"string"},"title":"Names","type":"array"}},"required":["issues","names"],"title":"Case","type":"object"}','','2025-01-15 23:40:11.038474','1b0cc5c8aaf29e8f');
INSERT INTO "pipeline_versions" VALUES('cases.naming','53ca25f6827b8240','{"properties":{"name":{"maxLength":80,"minLength":1,"title":"Name","type":"string"}},"required":["name"],"title":"ThemeName","type":"object"}','The document lists values that form one theme. Name the theme in two to five words, in the language of most of the values. Say what they have in common, and add nothing.','2025-01-15 23:40:12.154626','53ca25f6827b8240');
INSERT INTO "pipeline_versions" VALUES('framed','1b0cc5c8aaf29e8f','{"additionalProperties":false,"properties":{"issues":{"items":{"type":"string"},"title":"Issues","type":"array"},"names":{"items":{"type":"string"},"title":"Names","type":"array"}},"required":["issues","names"],"title":"Case","type":"object"}','','2025-01-15 23:40:13.156044','1b0cc5c8aaf29e8f');
INSERT INTO "pipeline_versions" VALUES('feedback','3842a884ef6b5f1d','{"additionalProperties":false,"properties":{"sentiment":{"enum":["positive","neutral","negative"],"title":"Sentiment","type":"string"},"key_issues":{"description":"The problems raised, in the customer''s language","items":{"type":"string"},"title":"Key Issues","type":"array"},"product":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null,"description":"The product, if the customer names one","title":"Product"},"customer_priority":{"anyOf":[{"enum":["low","medium","high"],"type":"string"},{"type":"null"}],"default":null,"title":"Customer Priority"},"requires_followup":{"description":"Whether someone should contact the customer","title":"Requires Followup","type":"boolean"}},"required":["sentiment","key_issues","requires_followup"],"title":"Feedback","type":"object"}','Read the customer''s feedback, in English or Chinese, and say whether the customer is satisfied (positive) or dissatisfied (negative). Use neutral when there is no opinion, or no side prevails. List the problems in the customer''s own words. Priority is high when money, safety or keeping the customer is at stake.','2025-01-15 23:40:13.348812','3842a884ef6b5f1d');
INSERT INTO "pipeline_versions" VALUES('news','50ae977110e5b9f9','{"additionalProperties":false,"properties":{"entities":{"items":{"$ref":"#/$defs/Entity"},"title":"Entities","type":"array"},"summary":{"description":"One short sentence, in the text''s language","title":"Summary","type":"string"},"language":{"title":"Language","type":"string"}},"required":["entities","summary","language"],"title":"News","type":"object","$defs":{"Entity":{"additionalProperties":false,"properties":{"name":{"description":"Exactly as the text writes it","title":"Name","type":"string"},"type":{"enum":["person","organization","location","product","other"],"title":"Type","type":"string"},"aliases":{"default":[],"description":"Its other names in the text","items":{"type":"string"},"title":"Aliases","type":"array"},"mentions":{"title":"Mentions","type":"integer"}},"required":["name","type","mentions"],"title":"Entity","type":"object"}}}','Find the proper names in a news text: the names of people, organizations, places and products. Copy each name once, exactly as written, without titles. Many texts have one name or none. Then summarise the text.','2025-01-15 23:40:13.633659','087c0615a6f7efc0');
INSERT INTO "pipeline_versions" VALUES('notes','180b252772114993','{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}','','2025-01-15 23:40:13.819579','180b252772114993');
INSERT INTO "pipeline_versions" VALUES('thanks','8f84cbd27d21b63d','{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}','','2025-01-15 23:40:14.044727','8f84cbd27d21b63d');
INSERT INTO "pipeline_versions" VALUES('reviews','180b252772114993','{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}','','2025-01-15 23:40:14.329066','180b252772114993');
INSERT INTO "pipeline_versions" VALUES('batched','180b252772114993','{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}','','2025-01-15 23:40:14.547837','180b252772114993');
INSERT INTO "pipeline_versions" VALUES('packed','1b0cc5c8aaf29e8f','{"additionalProperties":false,"properties":{"issues":{"items":{"type":"string"},"title":"Issues","type":"array"},"names":{"items":{"type":"string"},"title":"Names","type":"array"}},"required":["issues","names"],"title":"Case","type":"object"}','','2025-01-15 23:40:14.771991','1b0cc5c8aaf29e8f');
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
CREATE UNIQUE INDEX pipeline_removals_seq ON pipeline_removals (job, seq);
CREATE INDEX pipeline_groups_field ON pipeline_groups (job, field);
CREATE UNIQUE INDEX pipeline_group_values_key ON pipeline_group_values (job, field, value, type);
CREATE INDEX pipeline_documents_resolved ON pipeline_documents (job, id) WHERE resolved;
CREATE VIEW "extracted_cases" AS SELECT
  pointer.document_id AS "document_id",
  CASE WHEN json_type(result.record, '$."issues"') IN ('array', 'object') THEN json_extract(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') IN ('true', 'false') THEN json_type(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."issues"')) END AS "issues",
  CASE WHEN json_type(result.record, '$."names"') IN ('array', 'object') THEN json_extract(result.record, '$."names"') WHEN json_type(result.record, '$."names"') IN ('true', 'false') THEN json_type(result.record, '$."names"') WHEN json_type(result.record, '$."names"') <> 'null' THEN json_quote(json_extract(result.record, '$."names"')) END AS "names",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq",
  CAST(CASE WHEN json_type(document."columns", '$."shop"') = 'text' THEN json_extract(document."columns", '$."shop"') END AS TEXT) AS "shop",
  CAST(CAST(CASE WHEN json_type(document."columns", '$."stars"') = 'text' THEN json_extract(document."columns", '$."stars"') END AS TEXT) AS bigint) AS "stars",
  CAST(CASE WHEN json_type(document."columns", '$."document_date"') = 'text' AND date(json_extract(document."columns", '$."document_date"'), '+0 days') = json_extract(document."columns", '$."document_date"') THEN json_extract(document."columns", '$."document_date"') END AS TEXT) AS "document_date"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id JOIN pipeline_documents AS document ON document.job = pointer.job AND document.id = pointer.document_id  WHERE pointer.job = 'cases';
CREATE VIEW "extracted_cases__issues" AS SELECT
  pointer.document_id AS "document_id",
  item.key AS "item_index",
  CAST(CASE WHEN item.type = 'text' THEN item.value END AS TEXT) AS "value",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq",
  CAST(CASE WHEN json_type(document."columns", '$."shop"') = 'text' THEN json_extract(document."columns", '$."shop"') END AS TEXT) AS "shop",
  CAST(CAST(CASE WHEN json_type(document."columns", '$."stars"') = 'text' THEN json_extract(document."columns", '$."stars"') END AS TEXT) AS bigint) AS "stars",
  CAST(CASE WHEN json_type(document."columns", '$."document_date"') = 'text' AND date(json_extract(document."columns", '$."document_date"'), '+0 days') = json_extract(document."columns", '$."document_date"') THEN json_extract(document."columns", '$."document_date"') END AS TEXT) AS "document_date"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id JOIN pipeline_documents AS document ON document.job = pointer.job AND document.id = pointer.document_id CROSS JOIN json_each(CASE WHEN json_type(CASE WHEN json_type(result.record, '$."issues"') IN ('array', 'object') THEN json_extract(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') IN ('true', 'false') THEN json_type(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."issues"')) END) = 'array' THEN CASE WHEN json_type(result.record, '$."issues"') IN ('array', 'object') THEN json_extract(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') IN ('true', 'false') THEN json_type(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."issues"')) END END) AS item  WHERE pointer.job = 'cases';
CREATE VIEW "extracted_cases__names" AS SELECT
  pointer.document_id AS "document_id",
  item.key AS "item_index",
  CAST(CASE WHEN item.type = 'text' THEN item.value END AS TEXT) AS "value",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq",
  CAST(CASE WHEN json_type(document."columns", '$."shop"') = 'text' THEN json_extract(document."columns", '$."shop"') END AS TEXT) AS "shop",
  CAST(CAST(CASE WHEN json_type(document."columns", '$."stars"') = 'text' THEN json_extract(document."columns", '$."stars"') END AS TEXT) AS bigint) AS "stars",
  CAST(CASE WHEN json_type(document."columns", '$."document_date"') = 'text' AND date(json_extract(document."columns", '$."document_date"'), '+0 days') = json_extract(document."columns", '$."document_date"') THEN json_extract(document."columns", '$."document_date"') END AS TEXT) AS "document_date"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id JOIN pipeline_documents AS document ON document.job = pointer.job AND document.id = pointer.document_id CROSS JOIN json_each(CASE WHEN json_type(CASE WHEN json_type(result.record, '$."names"') IN ('array', 'object') THEN json_extract(result.record, '$."names"') WHEN json_type(result.record, '$."names"') IN ('true', 'false') THEN json_type(result.record, '$."names"') WHEN json_type(result.record, '$."names"') <> 'null' THEN json_quote(json_extract(result.record, '$."names"')) END) = 'array' THEN CASE WHEN json_type(result.record, '$."names"') IN ('array', 'object') THEN json_extract(result.record, '$."names"') WHEN json_type(result.record, '$."names"') IN ('true', 'false') THEN json_type(result.record, '$."names"') WHEN json_type(result.record, '$."names"') <> 'null' THEN json_quote(json_extract(result.record, '$."names"')) END END) AS item  WHERE pointer.job = 'cases';
CREATE VIEW "extracted_cases.naming" AS SELECT
  pointer.document_id AS "document_id",
  CAST(CASE WHEN json_type(result.record, '$."name"') = 'text' THEN json_extract(result.record, '$."name"') END AS TEXT) AS "name",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id  WHERE pointer.job = 'cases.naming';
CREATE VIEW "grouped_cases" AS SELECT
  placed.document_id AS "document_id",
  placed.field /* 3ef3e04a */ AS "field",
  placed.value AS "value",
  placed.group_id AS "group_id",
  named.name AS "group_name",
  CAST(CASE WHEN json_type(document."columns", '$."document_date"') = 'text' AND date(json_extract(document."columns", '$."document_date"'), '+0 days') = json_extract(document."columns", '$."document_date"') THEN json_extract(document."columns", '$."document_date"') END AS TEXT) AS "document_date",
  CAST(CASE WHEN json_type(document."columns", '$."shop"') = 'text' THEN json_extract(document."columns", '$."shop"') END AS TEXT) AS "shop",
  CAST(CAST(CASE WHEN json_type(document."columns", '$."stars"') = 'text' THEN json_extract(document."columns", '$."stars"') END AS TEXT) AS bigint) AS "stars"
FROM (SELECT document_id, CAST('issues' AS TEXT) AS field, value, group_id FROM (SELECT found.*, substr(found.value, 1, 500) AS key, '' AS type, known.id AS value_id, known.group_id FROM (SELECT pointer.document_id AS "document_id", pointer.seq AS "seq", pointer.result_id AS "result_id", item.key AS "item_index", CAST(CASE WHEN item.type = 'text' THEN item.value END AS TEXT) AS "value" FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = pointer.result_id CROSS JOIN json_each(CASE WHEN json_type(CASE WHEN json_type(result.record, '$."issues"') IN ('array', 'object') THEN json_extract(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') IN ('true', 'false') THEN json_type(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."issues"')) END) = 'array' THEN CASE WHEN json_type(result.record, '$."issues"') IN ('array', 'object') THEN json_extract(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') IN ('true', 'false') THEN json_type(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."issues"')) END END) AS item WHERE pointer.job = 'cases' AND trim(CAST(CASE WHEN item.type = 'text' THEN item.value END AS TEXT)) <> '') AS found LEFT JOIN pipeline_group_values AS known ON known.job = 'cases' AND known.field = 'issues' AND known.value = substr(found.value, 1, 500) AND known.type = '') AS of_field UNION ALL SELECT document_id, CAST('names' AS TEXT) AS field, value, group_id FROM (SELECT found.*, substr(found.value, 1, 500) AS key, '' AS type, known.id AS value_id, known.group_id FROM (SELECT pointer.document_id AS "document_id", pointer.seq AS "seq", pointer.result_id AS "result_id", item.key AS "item_index", CAST(CASE WHEN item.type = 'text' THEN item.value END AS TEXT) AS "value" FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = pointer.result_id CROSS JOIN json_each(CASE WHEN json_type(CASE WHEN json_type(result.record, '$."names"') IN ('array', 'object') THEN json_extract(result.record, '$."names"') WHEN json_type(result.record, '$."names"') IN ('true', 'false') THEN json_type(result.record, '$."names"') WHEN json_type(result.record, '$."names"') <> 'null' THEN json_quote(json_extract(result.record, '$."names"')) END) = 'array' THEN CASE WHEN json_type(result.record, '$."names"') IN ('array', 'object') THEN json_extract(result.record, '$."names"') WHEN json_type(result.record, '$."names"') IN ('true', 'false') THEN json_type(result.record, '$."names"') WHEN json_type(result.record, '$."names"') <> 'null' THEN json_quote(json_extract(result.record, '$."names"')) END END) AS item WHERE pointer.job = 'cases' AND trim(CAST(CASE WHEN item.type = 'text' THEN item.value END AS TEXT)) <> '') AS found LEFT JOIN pipeline_group_values AS known ON known.job = 'cases' AND known.field = 'names' AND known.value = substr(found.value, 1, 500) AND known.type = '') AS of_field) AS placed LEFT JOIN pipeline_groups AS named ON named.id = placed.group_id LEFT JOIN pipeline_documents AS document ON document.job = 'cases' AND document.id = placed.document_id;
CREATE VIEW "extracted_framed" AS SELECT
  pointer.document_id AS "document_id",
  CASE WHEN json_type(result.record, '$."issues"') IN ('array', 'object') THEN json_extract(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') IN ('true', 'false') THEN json_type(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."issues"')) END AS "issues",
  CASE WHEN json_type(result.record, '$."names"') IN ('array', 'object') THEN json_extract(result.record, '$."names"') WHEN json_type(result.record, '$."names"') IN ('true', 'false') THEN json_type(result.record, '$."names"') WHEN json_type(result.record, '$."names"') <> 'null' THEN json_quote(json_extract(result.record, '$."names"')) END AS "names",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id  WHERE pointer.job = 'framed';
CREATE VIEW "extracted_framed__issues" AS SELECT
  pointer.document_id AS "document_id",
  item.key AS "item_index",
  CAST(CASE WHEN item.type = 'text' THEN item.value END AS TEXT) AS "value",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id CROSS JOIN json_each(CASE WHEN json_type(CASE WHEN json_type(result.record, '$."issues"') IN ('array', 'object') THEN json_extract(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') IN ('true', 'false') THEN json_type(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."issues"')) END) = 'array' THEN CASE WHEN json_type(result.record, '$."issues"') IN ('array', 'object') THEN json_extract(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') IN ('true', 'false') THEN json_type(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."issues"')) END END) AS item  WHERE pointer.job = 'framed';
CREATE VIEW "extracted_framed__names" AS SELECT
  pointer.document_id AS "document_id",
  item.key AS "item_index",
  CAST(CASE WHEN item.type = 'text' THEN item.value END AS TEXT) AS "value",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id CROSS JOIN json_each(CASE WHEN json_type(CASE WHEN json_type(result.record, '$."names"') IN ('array', 'object') THEN json_extract(result.record, '$."names"') WHEN json_type(result.record, '$."names"') IN ('true', 'false') THEN json_type(result.record, '$."names"') WHEN json_type(result.record, '$."names"') <> 'null' THEN json_quote(json_extract(result.record, '$."names"')) END) = 'array' THEN CASE WHEN json_type(result.record, '$."names"') IN ('array', 'object') THEN json_extract(result.record, '$."names"') WHEN json_type(result.record, '$."names"') IN ('true', 'false') THEN json_type(result.record, '$."names"') WHEN json_type(result.record, '$."names"') <> 'null' THEN json_quote(json_extract(result.record, '$."names"')) END END) AS item  WHERE pointer.job = 'framed';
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
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id  WHERE pointer.job = 'feedback';
CREATE VIEW "extracted_feedback__key_issues" AS SELECT
  pointer.document_id AS "document_id",
  item.key AS "item_index",
  CAST(CASE WHEN item.type = 'text' THEN item.value END AS TEXT) AS "value",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id CROSS JOIN json_each(CASE WHEN json_type(CASE WHEN json_type(result.record, '$."key_issues"') IN ('array', 'object') THEN json_extract(result.record, '$."key_issues"') WHEN json_type(result.record, '$."key_issues"') IN ('true', 'false') THEN json_type(result.record, '$."key_issues"') WHEN json_type(result.record, '$."key_issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."key_issues"')) END) = 'array' THEN CASE WHEN json_type(result.record, '$."key_issues"') IN ('array', 'object') THEN json_extract(result.record, '$."key_issues"') WHEN json_type(result.record, '$."key_issues"') IN ('true', 'false') THEN json_type(result.record, '$."key_issues"') WHEN json_type(result.record, '$."key_issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."key_issues"')) END END) AS item  WHERE pointer.job = 'feedback';
CREATE VIEW "extracted_news" AS SELECT
  pointer.document_id AS "document_id",
  CASE WHEN json_type(result.record, '$."entities"') IN ('array', 'object') THEN json_extract(result.record, '$."entities"') WHEN json_type(result.record, '$."entities"') IN ('true', 'false') THEN json_type(result.record, '$."entities"') WHEN json_type(result.record, '$."entities"') <> 'null' THEN json_quote(json_extract(result.record, '$."entities"')) END AS "entities",
  CAST(CASE WHEN json_type(result.record, '$."summary"') = 'text' THEN json_extract(result.record, '$."summary"') END AS TEXT) AS "summary",
  CAST(CASE WHEN json_type(result.record, '$."language"') = 'text' THEN json_extract(result.record, '$."language"') END AS TEXT) AS "language",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id  WHERE pointer.job = 'news';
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
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id CROSS JOIN json_each(CASE WHEN json_type(CASE WHEN json_type(result.record, '$."entities"') IN ('array', 'object') THEN json_extract(result.record, '$."entities"') WHEN json_type(result.record, '$."entities"') IN ('true', 'false') THEN json_type(result.record, '$."entities"') WHEN json_type(result.record, '$."entities"') <> 'null' THEN json_quote(json_extract(result.record, '$."entities"')) END) = 'array' THEN CASE WHEN json_type(result.record, '$."entities"') IN ('array', 'object') THEN json_extract(result.record, '$."entities"') WHEN json_type(result.record, '$."entities"') IN ('true', 'false') THEN json_type(result.record, '$."entities"') WHEN json_type(result.record, '$."entities"') <> 'null' THEN json_quote(json_extract(result.record, '$."entities"')) END END) AS item  WHERE pointer.job = 'news';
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
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id  WHERE pointer.job = 'notes';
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
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id  WHERE pointer.job = 'thanks';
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
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id  WHERE pointer.job = 'reviews';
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
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id  WHERE pointer.job = 'batched';
CREATE VIEW "extracted_packed" AS SELECT
  pointer.document_id AS "document_id",
  CASE WHEN json_type(result.record, '$."issues"') IN ('array', 'object') THEN json_extract(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') IN ('true', 'false') THEN json_type(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."issues"')) END AS "issues",
  CASE WHEN json_type(result.record, '$."names"') IN ('array', 'object') THEN json_extract(result.record, '$."names"') WHEN json_type(result.record, '$."names"') IN ('true', 'false') THEN json_type(result.record, '$."names"') WHEN json_type(result.record, '$."names"') <> 'null' THEN json_quote(json_extract(result.record, '$."names"')) END AS "names",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id  WHERE pointer.job = 'packed';
CREATE VIEW "extracted_packed__issues" AS SELECT
  pointer.document_id AS "document_id",
  item.key AS "item_index",
  CAST(CASE WHEN item.type = 'text' THEN item.value END AS TEXT) AS "value",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id CROSS JOIN json_each(CASE WHEN json_type(CASE WHEN json_type(result.record, '$."issues"') IN ('array', 'object') THEN json_extract(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') IN ('true', 'false') THEN json_type(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."issues"')) END) = 'array' THEN CASE WHEN json_type(result.record, '$."issues"') IN ('array', 'object') THEN json_extract(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') IN ('true', 'false') THEN json_type(result.record, '$."issues"') WHEN json_type(result.record, '$."issues"') <> 'null' THEN json_quote(json_extract(result.record, '$."issues"')) END END) AS item  WHERE pointer.job = 'packed';
CREATE VIEW "extracted_packed__names" AS SELECT
  pointer.document_id AS "document_id",
  item.key AS "item_index",
  CAST(CASE WHEN item.type = 'text' THEN item.value END AS TEXT) AS "value",
  result.created_at AS "extracted_at",
  result.model AS "extracted_by",
  result.job_version AS "extracted_version",
  pointer.seq AS "extracted_seq"
FROM pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id CROSS JOIN json_each(CASE WHEN json_type(CASE WHEN json_type(result.record, '$."names"') IN ('array', 'object') THEN json_extract(result.record, '$."names"') WHEN json_type(result.record, '$."names"') IN ('true', 'false') THEN json_type(result.record, '$."names"') WHEN json_type(result.record, '$."names"') <> 'null' THEN json_quote(json_extract(result.record, '$."names"')) END) = 'array' THEN CASE WHEN json_type(result.record, '$."names"') IN ('array', 'object') THEN json_extract(result.record, '$."names"') WHEN json_type(result.record, '$."names"') IN ('true', 'false') THEN json_type(result.record, '$."names"') WHEN json_type(result.record, '$."names"') <> 'null' THEN json_quote(json_extract(result.record, '$."names"')) END END) AS item  WHERE pointer.job = 'packed';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('pipeline_tasks',38);
INSERT INTO "sqlite_sequence" VALUES('pipeline_runs',13);
INSERT INTO "sqlite_sequence" VALUES('pipeline_attempts',38);
INSERT INTO "sqlite_sequence" VALUES('pipeline_results',28);
INSERT INTO "sqlite_sequence" VALUES('pipeline_group_values',15);
INSERT INTO "sqlite_sequence" VALUES('pipeline_groups',6);
INSERT INTO "sqlite_sequence" VALUES('pipeline_failures',3);
INSERT INTO "sqlite_sequence" VALUES('pipeline_batches',2);
COMMIT;
