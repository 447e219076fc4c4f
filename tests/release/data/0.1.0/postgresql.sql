SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.pipeline_records (
    job text NOT NULL,
    document_id text NOT NULL,
    result_id bigint NOT NULL,
    seq bigint NOT NULL
);


CREATE TABLE public.pipeline_results (
    id bigint NOT NULL,
    task_id bigint NOT NULL,
    round integer NOT NULL,
    attempt_id bigint,
    run_id bigint,
    job text NOT NULL,
    job_version text NOT NULL,
    model text,
    created_at timestamp with time zone NOT NULL,
    record json NOT NULL,
    warnings json NOT NULL,
    spans json NOT NULL
);


CREATE VIEW public.extracted_batched AS
 SELECT pointer.document_id,
        CASE
            WHEN (json_typeof((result.record -> 'said'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((result.record -> 'said'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS said,
        CASE
            WHEN (json_typeof((result.record -> 'length'::text)) = 'number'::text) THEN
            CASE
                WHEN ((((((result.record -> 'length'::text) #>> '{}'::text[]))::numeric % (1)::numeric) = (0)::numeric) AND (abs((((result.record -> 'length'::text) #>> '{}'::text[]))::numeric) <= ('9223372036854775807'::bigint)::numeric)) THEN ((((result.record -> 'length'::text) #>> '{}'::text[]))::numeric)::bigint
                ELSE NULL::bigint
            END
            ELSE NULL::bigint
        END AS length,
        CASE
            WHEN (json_typeof((result.record -> 'share'::text)) = 'number'::text) THEN
            CASE
                WHEN (abs((((result.record -> 'share'::text) #>> '{}'::text[]))::numeric) < '100000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'::numeric) THEN (((result.record -> 'share'::text) #>> '{}'::text[]))::double precision
                ELSE NULL::double precision
            END
            ELSE NULL::double precision
        END AS share,
        CASE
            WHEN (((result.record -> 'day'::text) #>> '{}'::text[]) ~ '^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'::text) THEN
            CASE
                WHEN (((substr(((result.record -> 'day'::text) #>> '{}'::text[]), 9, 2))::integer)::numeric <= EXTRACT(day FROM ((("left"(((result.record -> 'day'::text) #>> '{}'::text[]), 8) || '01'::text))::date + '1 mon -1 days'::interval))) THEN (((result.record -> 'day'::text) #>> '{}'::text[]))::date
                ELSE NULL::date
            END
            ELSE NULL::date
        END AS day,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM (public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
  WHERE (pointer.job = 'batched'::text);


CREATE VIEW public.extracted_feedback AS
 SELECT pointer.document_id,
        CASE
            WHEN (json_typeof((result.record -> 'sentiment'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((result.record -> 'sentiment'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS sentiment,
        CASE
            WHEN (json_typeof((result.record -> 'key_issues'::text)) <> 'null'::text) THEN
            CASE
                WHEN true THEN ((result.record -> 'key_issues'::text))::jsonb
                ELSE NULL::jsonb
            END
            ELSE NULL::jsonb
        END AS key_issues,
        CASE
            WHEN (json_typeof((result.record -> 'product'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((result.record -> 'product'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS product,
        CASE
            WHEN (json_typeof((result.record -> 'customer_priority'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((result.record -> 'customer_priority'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS customer_priority,
        CASE
            WHEN (json_typeof((result.record -> 'requires_followup'::text)) = 'boolean'::text) THEN
            CASE
                WHEN true THEN (((result.record -> 'requires_followup'::text) #>> '{}'::text[]))::boolean
                ELSE NULL::boolean
            END
            ELSE NULL::boolean
        END AS requires_followup,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM (public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
  WHERE (pointer.job = 'feedback'::text);


CREATE VIEW public.extracted_feedback__key_issues AS
 SELECT pointer.document_id,
    (item."position" - 1) AS item_index,
        CASE
            WHEN (json_typeof(item.value) = 'string'::text) THEN
            CASE
                WHEN true THEN (item.value #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS value,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM ((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL json_array_elements(
        CASE
            WHEN (json_typeof((result.record -> 'key_issues'::text)) = 'array'::text) THEN (result.record -> 'key_issues'::text)
            ELSE NULL::json
        END) WITH ORDINALITY item(value, "position"))
  WHERE (pointer.job = 'feedback'::text);


CREATE VIEW public.extracted_news AS
 SELECT pointer.document_id,
        CASE
            WHEN (json_typeof((result.record -> 'entities'::text)) <> 'null'::text) THEN
            CASE
                WHEN true THEN ((result.record -> 'entities'::text))::jsonb
                ELSE NULL::jsonb
            END
            ELSE NULL::jsonb
        END AS entities,
        CASE
            WHEN (json_typeof((result.record -> 'summary'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((result.record -> 'summary'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS summary,
        CASE
            WHEN (json_typeof((result.record -> 'language'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((result.record -> 'language'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS language,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM (public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
  WHERE (pointer.job = 'news'::text);


CREATE VIEW public.extracted_news__entities AS
 SELECT pointer.document_id,
    (item."position" - 1) AS item_index,
        CASE
            WHEN (json_typeof((item.value -> 'name'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((item.value -> 'name'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS name,
        CASE
            WHEN (json_typeof((item.value -> 'type'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((item.value -> 'type'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS type,
        CASE
            WHEN (json_typeof((item.value -> 'aliases'::text)) <> 'null'::text) THEN
            CASE
                WHEN true THEN ((item.value -> 'aliases'::text))::jsonb
                ELSE NULL::jsonb
            END
            ELSE NULL::jsonb
        END AS aliases,
        CASE
            WHEN (json_typeof((item.value -> 'mentions'::text)) = 'number'::text) THEN
            CASE
                WHEN ((((((item.value -> 'mentions'::text) #>> '{}'::text[]))::numeric % (1)::numeric) = (0)::numeric) AND (abs((((item.value -> 'mentions'::text) #>> '{}'::text[]))::numeric) <= ('9223372036854775807'::bigint)::numeric)) THEN ((((item.value -> 'mentions'::text) #>> '{}'::text[]))::numeric)::bigint
                ELSE NULL::bigint
            END
            ELSE NULL::bigint
        END AS mentions,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM ((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL json_array_elements(
        CASE
            WHEN (json_typeof((result.record -> 'entities'::text)) = 'array'::text) THEN (result.record -> 'entities'::text)
            ELSE NULL::json
        END) WITH ORDINALITY item(value, "position"))
  WHERE (pointer.job = 'news'::text);


CREATE VIEW public.extracted_notes AS
 SELECT pointer.document_id,
        CASE
            WHEN (json_typeof((result.record -> 'said'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((result.record -> 'said'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS said,
        CASE
            WHEN (json_typeof((result.record -> 'length'::text)) = 'number'::text) THEN
            CASE
                WHEN ((((((result.record -> 'length'::text) #>> '{}'::text[]))::numeric % (1)::numeric) = (0)::numeric) AND (abs((((result.record -> 'length'::text) #>> '{}'::text[]))::numeric) <= ('9223372036854775807'::bigint)::numeric)) THEN ((((result.record -> 'length'::text) #>> '{}'::text[]))::numeric)::bigint
                ELSE NULL::bigint
            END
            ELSE NULL::bigint
        END AS length,
        CASE
            WHEN (json_typeof((result.record -> 'share'::text)) = 'number'::text) THEN
            CASE
                WHEN (abs((((result.record -> 'share'::text) #>> '{}'::text[]))::numeric) < '100000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'::numeric) THEN (((result.record -> 'share'::text) #>> '{}'::text[]))::double precision
                ELSE NULL::double precision
            END
            ELSE NULL::double precision
        END AS share,
        CASE
            WHEN (((result.record -> 'day'::text) #>> '{}'::text[]) ~ '^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'::text) THEN
            CASE
                WHEN (((substr(((result.record -> 'day'::text) #>> '{}'::text[]), 9, 2))::integer)::numeric <= EXTRACT(day FROM ((("left"(((result.record -> 'day'::text) #>> '{}'::text[]), 8) || '01'::text))::date + '1 mon -1 days'::interval))) THEN (((result.record -> 'day'::text) #>> '{}'::text[]))::date
                ELSE NULL::date
            END
            ELSE NULL::date
        END AS day,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM (public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
  WHERE (pointer.job = 'notes'::text);


CREATE VIEW public.extracted_reviews AS
 SELECT pointer.document_id,
        CASE
            WHEN (json_typeof((result.record -> 'said'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((result.record -> 'said'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS said,
        CASE
            WHEN (json_typeof((result.record -> 'length'::text)) = 'number'::text) THEN
            CASE
                WHEN ((((((result.record -> 'length'::text) #>> '{}'::text[]))::numeric % (1)::numeric) = (0)::numeric) AND (abs((((result.record -> 'length'::text) #>> '{}'::text[]))::numeric) <= ('9223372036854775807'::bigint)::numeric)) THEN ((((result.record -> 'length'::text) #>> '{}'::text[]))::numeric)::bigint
                ELSE NULL::bigint
            END
            ELSE NULL::bigint
        END AS length,
        CASE
            WHEN (json_typeof((result.record -> 'share'::text)) = 'number'::text) THEN
            CASE
                WHEN (abs((((result.record -> 'share'::text) #>> '{}'::text[]))::numeric) < '100000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'::numeric) THEN (((result.record -> 'share'::text) #>> '{}'::text[]))::double precision
                ELSE NULL::double precision
            END
            ELSE NULL::double precision
        END AS share,
        CASE
            WHEN (((result.record -> 'day'::text) #>> '{}'::text[]) ~ '^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'::text) THEN
            CASE
                WHEN (((substr(((result.record -> 'day'::text) #>> '{}'::text[]), 9, 2))::integer)::numeric <= EXTRACT(day FROM ((("left"(((result.record -> 'day'::text) #>> '{}'::text[]), 8) || '01'::text))::date + '1 mon -1 days'::interval))) THEN (((result.record -> 'day'::text) #>> '{}'::text[]))::date
                ELSE NULL::date
            END
            ELSE NULL::date
        END AS day,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM (public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
  WHERE (pointer.job = 'reviews'::text);


CREATE VIEW public.extracted_thanks AS
 SELECT pointer.document_id,
        CASE
            WHEN (json_typeof((result.record -> 'said'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((result.record -> 'said'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS said,
        CASE
            WHEN (json_typeof((result.record -> 'length'::text)) = 'number'::text) THEN
            CASE
                WHEN ((((((result.record -> 'length'::text) #>> '{}'::text[]))::numeric % (1)::numeric) = (0)::numeric) AND (abs((((result.record -> 'length'::text) #>> '{}'::text[]))::numeric) <= ('9223372036854775807'::bigint)::numeric)) THEN ((((result.record -> 'length'::text) #>> '{}'::text[]))::numeric)::bigint
                ELSE NULL::bigint
            END
            ELSE NULL::bigint
        END AS length,
        CASE
            WHEN (json_typeof((result.record -> 'share'::text)) = 'number'::text) THEN
            CASE
                WHEN (abs((((result.record -> 'share'::text) #>> '{}'::text[]))::numeric) < '100000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'::numeric) THEN (((result.record -> 'share'::text) #>> '{}'::text[]))::double precision
                ELSE NULL::double precision
            END
            ELSE NULL::double precision
        END AS share,
        CASE
            WHEN (((result.record -> 'day'::text) #>> '{}'::text[]) ~ '^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'::text) THEN
            CASE
                WHEN (((substr(((result.record -> 'day'::text) #>> '{}'::text[]), 9, 2))::integer)::numeric <= EXTRACT(day FROM ((("left"(((result.record -> 'day'::text) #>> '{}'::text[]), 8) || '01'::text))::date + '1 mon -1 days'::interval))) THEN (((result.record -> 'day'::text) #>> '{}'::text[]))::date
                ELSE NULL::date
            END
            ELSE NULL::date
        END AS day,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM (public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
  WHERE (pointer.job = 'thanks'::text);


CREATE TABLE public.pipeline_attempts (
    id bigint NOT NULL,
    task_id bigint NOT NULL,
    parent_id bigint,
    job text NOT NULL,
    round integer NOT NULL,
    run_id bigint,
    batch_id bigint,
    reason text NOT NULL,
    outcome text NOT NULL,
    model text NOT NULL,
    strategy text,
    tool text,
    chunk_start integer,
    chunk_end integer,
    merge_stage integer,
    code text,
    status integer,
    served_model text,
    fingerprint text,
    max_output_tokens integer,
    input_tokens bigint,
    output_tokens bigint,
    cached_tokens bigint,
    reasoning_tokens bigint,
    cost double precision,
    latency_ms bigint,
    late boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone NOT NULL,
    mends json,
    message text,
    errors json,
    reply text,
    reply_parts json,
    accepted json
);


CREATE SEQUENCE public.pipeline_attempts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.pipeline_attempts_id_seq OWNED BY public.pipeline_attempts.id;


CREATE TABLE public.pipeline_batches (
    id bigint NOT NULL,
    job text NOT NULL,
    job_version text NOT NULL,
    key text NOT NULL,
    state text NOT NULL,
    run_id bigint NOT NULL,
    model text NOT NULL,
    policy json NOT NULL,
    provider_id text,
    requests bigint DEFAULT 0 NOT NULL,
    tokens bigint DEFAULT 0 NOT NULL,
    tokens_ahead bigint DEFAULT 0 NOT NULL,
    outcome text,
    reserved double precision DEFAULT 0 NOT NULL,
    cost double precision DEFAULT 0 NOT NULL,
    budget text,
    created_at timestamp with time zone NOT NULL
);


CREATE SEQUENCE public.pipeline_batches_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.pipeline_batches_id_seq OWNED BY public.pipeline_batches.id;


CREATE TABLE public.pipeline_budgets (
    name text NOT NULL,
    used double precision DEFAULT 0 NOT NULL
);


CREATE TABLE public.pipeline_cursors (
    job text NOT NULL,
    source text NOT NULL,
    "position" text NOT NULL
);


CREATE TABLE public.pipeline_documents (
    job text NOT NULL,
    id text NOT NULL,
    task_id bigint NOT NULL,
    text_hash text NOT NULL,
    resolved boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone NOT NULL,
    fields json NOT NULL,
    text text NOT NULL
);


CREATE TABLE public.pipeline_failures (
    id bigint NOT NULL,
    task_id bigint NOT NULL,
    round integer NOT NULL,
    attempt_id bigint,
    run_id bigint,
    job text NOT NULL,
    job_version text NOT NULL,
    model text,
    created_at timestamp with time zone NOT NULL,
    code text NOT NULL,
    path text,
    message text NOT NULL,
    errors json NOT NULL
);


CREATE TABLE public.pipeline_tasks (
    id bigint NOT NULL,
    job text NOT NULL,
    job_version text NOT NULL,
    text_hash text NOT NULL,
    owner text NOT NULL,
    state text NOT NULL,
    priority integer NOT NULL,
    round integer DEFAULT 1 NOT NULL,
    first_round integer DEFAULT 1 NOT NULL,
    claim integer DEFAULT 0 NOT NULL,
    crashes integer DEFAULT 0 NOT NULL,
    solo_runs integer DEFAULT 0 NOT NULL,
    run_id bigint,
    batch_id bigint,
    lease_expires_at timestamp with time zone,
    queued_at timestamp with time zone NOT NULL,
    CONSTRAINT pipeline_tasks_lease CHECK (((state = 'running'::text) = (lease_expires_at IS NOT NULL)))
);


CREATE VIEW public.pipeline_document_states AS
 SELECT document.job,
    document.id AS document_id,
        CASE task.state
            WHEN 'batched'::text THEN 'running'::text
            WHEN 'parked'::text THEN 'queued'::text
            ELSE task.state
        END AS state,
    document.resolved,
    task.id AS task_id,
    task.job_version,
    failure.code,
    failure.message
   FROM ((public.pipeline_documents document
     JOIN public.pipeline_tasks task ON ((task.id = document.task_id)))
     LEFT JOIN public.pipeline_failures failure ON (((failure.task_id = task.id) AND (failure.round = task.round))));


CREATE TABLE public.pipeline_earlier_texts (
    job text NOT NULL,
    document_id text NOT NULL,
    text_hash text NOT NULL,
    text text NOT NULL
);


CREATE TABLE public.pipeline_effects (
    job text NOT NULL,
    document_id text NOT NULL,
    tool text NOT NULL,
    key text NOT NULL,
    arguments text NOT NULL,
    result text,
    is_error boolean DEFAULT false NOT NULL,
    started_at timestamp with time zone NOT NULL
);


CREATE SEQUENCE public.pipeline_failures_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.pipeline_failures_id_seq OWNED BY public.pipeline_failures.id;


CREATE TABLE public.pipeline_jobs (
    name text NOT NULL,
    version text NOT NULL,
    model text,
    seq bigint DEFAULT 0 NOT NULL,
    documents bigint DEFAULT 0 NOT NULL,
    succeeded bigint DEFAULT 0 NOT NULL,
    failed bigint DEFAULT 0 NOT NULL,
    calls bigint DEFAULT 0 NOT NULL,
    unpriced_calls bigint DEFAULT 0 NOT NULL,
    input_tokens bigint DEFAULT 0 NOT NULL,
    output_tokens bigint DEFAULT 0 NOT NULL,
    cost double precision DEFAULT 0 NOT NULL,
    views json
);


CREATE TABLE public.pipeline_quota_shares (
    quota text NOT NULL,
    run_id bigint NOT NULL,
    busy_until timestamp with time zone NOT NULL,
    paused_until timestamp with time zone NOT NULL,
    pace double precision
);


CREATE SEQUENCE public.pipeline_results_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.pipeline_results_id_seq OWNED BY public.pipeline_results.id;


CREATE TABLE public.pipeline_runs (
    id bigint NOT NULL,
    command text NOT NULL,
    job text,
    model text NOT NULL,
    host text NOT NULL,
    pid integer NOT NULL,
    pid_space text,
    started_at timestamp with time zone NOT NULL,
    alive_until timestamp with time zone NOT NULL,
    finished_at timestamp with time zone,
    stopped text,
    commits bigint DEFAULT 0 NOT NULL,
    succeeded bigint DEFAULT 0 NOT NULL,
    failed bigint DEFAULT 0 NOT NULL,
    calls bigint DEFAULT 0 NOT NULL,
    cost double precision DEFAULT 0 NOT NULL,
    drawn double precision DEFAULT 0 NOT NULL,
    per_second double precision DEFAULT 0 NOT NULL
);


CREATE SEQUENCE public.pipeline_runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.pipeline_runs_id_seq OWNED BY public.pipeline_runs.id;


CREATE TABLE public.pipeline_schema_version (
    version_num character varying(32) NOT NULL
);


CREATE VIEW public.pipeline_spans AS
 SELECT pointer.job,
    pointer.document_id,
    span.path,
    span.start AS start_offset,
    span."end" AS end_offset,
    substr(COALESCE(earlier.text, document.text), (span.start + 1), (span."end" - span.start)) AS mention
   FROM (((((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     JOIN public.pipeline_tasks task ON ((task.id = result.task_id)))
     JOIN public.pipeline_documents document ON (((document.job = pointer.job) AND (document.id = pointer.document_id))))
     LEFT JOIN public.pipeline_earlier_texts earlier ON (((earlier.job = pointer.job) AND (earlier.document_id = pointer.document_id) AND (earlier.text_hash = task.text_hash))))
     CROSS JOIN LATERAL json_to_recordset(result.spans) span(path text, start integer, "end" integer));


CREATE SEQUENCE public.pipeline_tasks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.pipeline_tasks_id_seq OWNED BY public.pipeline_tasks.id;


CREATE TABLE public.pipeline_versions (
    job text NOT NULL,
    version text NOT NULL,
    schema json NOT NULL,
    instructions text NOT NULL,
    created_at timestamp with time zone NOT NULL
);


ALTER TABLE ONLY public.pipeline_attempts ALTER COLUMN id SET DEFAULT nextval('public.pipeline_attempts_id_seq'::regclass);


ALTER TABLE ONLY public.pipeline_batches ALTER COLUMN id SET DEFAULT nextval('public.pipeline_batches_id_seq'::regclass);


ALTER TABLE ONLY public.pipeline_failures ALTER COLUMN id SET DEFAULT nextval('public.pipeline_failures_id_seq'::regclass);


ALTER TABLE ONLY public.pipeline_results ALTER COLUMN id SET DEFAULT nextval('public.pipeline_results_id_seq'::regclass);


ALTER TABLE ONLY public.pipeline_runs ALTER COLUMN id SET DEFAULT nextval('public.pipeline_runs_id_seq'::regclass);


ALTER TABLE ONLY public.pipeline_tasks ALTER COLUMN id SET DEFAULT nextval('public.pipeline_tasks_id_seq'::regclass);


INSERT INTO public.pipeline_attempts VALUES (1, 1, NULL, 'feedback', 1, 1, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 990, 37, 0, 0, 0.001064, 4, false, '2025-01-15 19:06:28.697273+00', '[]', NULL, NULL, '{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL);
INSERT INTO public.pipeline_attempts VALUES (2, 2, NULL, 'feedback', 1, 1, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 991, 37, 0, 0, 0.001065, 4, false, '2025-01-15 19:06:28.736937+00', '[]', NULL, NULL, '{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL);
INSERT INTO public.pipeline_attempts VALUES (7, 3, 3, 'feedback', 1, 1, NULL, 'repair', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 1058, 37, 0, 0, 0.001132, 5, false, '2025-01-15 19:06:28.736937+00', '[]', NULL, NULL, '{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL);
INSERT INTO public.pipeline_attempts VALUES (8, 7, NULL, 'feedback', 1, 1, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 990, 37, 0, 0, 0.001064, 11, false, '2025-01-15 19:06:28.736937+00', '[]', NULL, NULL, '{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL);
INSERT INTO public.pipeline_attempts VALUES (3, 3, NULL, 'feedback', 1, 1, NULL, 'first', 'contract_error', 'openai:sim', 'native', NULL, NULL, NULL, NULL, 'schema_violation', 200, 'sim', 'fp_simulator', 4096, 988, 33, 0, 0, 0.001054, 7, false, '2025-01-15 19:06:28.736937+00', '[]', '/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"', '[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]', '{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL);
INSERT INTO public.pipeline_attempts VALUES (4, 4, NULL, 'feedback', 1, 1, NULL, 'first', 'contract_error', 'openai:sim', 'native', NULL, NULL, NULL, NULL, 'schema_violation', 200, 'sim', 'fp_simulator', 4096, 989, 33, 0, 0, 0.001055, 10, false, '2025-01-15 19:06:28.736937+00', '[]', '/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"', '[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]', '{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL);
INSERT INTO public.pipeline_attempts VALUES (5, 5, NULL, 'feedback', 1, 1, NULL, 'first', 'refused', 'openai:sim', 'native', NULL, NULL, NULL, NULL, 'refused', 200, 'sim', 'fp_simulator', 4096, 988, 6, 0, 0, 0.001, 11, false, '2025-01-15 19:06:28.736937+00', '[]', 'The model refused: I cannot help with that.', '[]', 'I cannot help with that.', '{"finish":"refusal"}', NULL);
INSERT INTO public.pipeline_attempts VALUES (6, 6, NULL, 'feedback', 1, 1, NULL, 'first', 'contract_error', 'openai:sim', 'native', NULL, NULL, NULL, NULL, 'schema_violation', 200, 'sim', 'fp_simulator', 4096, 992, 33, 0, 0, 0.001058, 10, false, '2025-01-15 19:06:28.736937+00', '[]', '/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"', '[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]', '{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL);
INSERT INTO public.pipeline_attempts VALUES (9, 4, 4, 'feedback', 1, 1, NULL, 'repair', 'contract_error', 'openai:sim', 'native', NULL, NULL, NULL, NULL, 'schema_violation', 200, 'sim', 'fp_simulator', 4096, 1059, 33, 0, 0, 0.001125, 5, false, '2025-01-15 19:06:28.736937+00', '[]', '/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"', '[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]', '{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL);
INSERT INTO public.pipeline_attempts VALUES (10, 6, 6, 'feedback', 1, 1, NULL, 'repair', 'contract_error', 'openai:sim', 'native', NULL, NULL, NULL, NULL, 'schema_violation', 200, 'sim', 'fp_simulator', 4096, 1062, 33, 0, 0, 0.001128, 3, false, '2025-01-15 19:06:28.736937+00', '[]', '/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"', '[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]', '{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL);
INSERT INTO public.pipeline_attempts VALUES (11, 9, NULL, 'news', 1, 2, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 1057, 40, 0, 0, 0.001137, 3, false, '2025-01-15 19:06:29.022548+00', '[]', NULL, NULL, '{"entities": [{"name": "林知远", "type": "person", "aliases": []}, {"name": "Quillon", "type": "organization", "aliases": []}], "summary": "Some news."}', '{"null_means_absent":true}', NULL);
INSERT INTO public.pipeline_attempts VALUES (12, 10, NULL, 'news', 1, 2, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 1049, 11, 0, 0, 0.001071, 1, false, '2025-01-15 19:06:29.063639+00', '[]', NULL, NULL, '{"entities": [], "summary": "Some news."}', '{"null_means_absent":true}', NULL);
INSERT INTO public.pipeline_attempts VALUES (13, 11, NULL, 'notes', 1, 3, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 190, 19, 0, 0, 0.000228, 5, false, '2025-01-15 19:06:29.262119+00', '[]', NULL, NULL, '{"said": "A short note.", "length": 13, "share": 0.25, "day": "2024-02-29"}', NULL, NULL);
INSERT INTO public.pipeline_attempts VALUES (14, 12, NULL, 'notes', 1, 3, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, 0, 84, 0, NULL, 200, 'sim', 'fp_simulator', 4096, 208, 21, 0, 0, 0.00025, 3, false, '2025-01-15 19:06:29.293643+00', '[]', NULL, NULL, '{"said": "This is sentence 0 o", "length": 84, "share": 0.25, "day": "2024-02-29"}', NULL, '[{"said":"This is sentence 0 o","length":84,"share":0.25,"day":"2024-02-29"},[],[]]');
INSERT INTO public.pipeline_attempts VALUES (15, 12, NULL, 'notes', 1, 3, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, 73, 168, 0, NULL, 200, 'sim', 'fp_simulator', 4096, 210, 21, 0, 0, 0.000252, 5, false, '2025-01-15 19:06:29.293643+00', '[]', NULL, NULL, '{"said": "2 of many. This is s", "length": 95, "share": 0.25, "day": "2024-02-29"}', NULL, '[{"said":"2 of many. This is s","length":95,"share":0.25,"day":"2024-02-29"},[],[]]');
INSERT INTO public.pipeline_attempts VALUES (16, 12, NULL, 'notes', 1, 3, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, 157, 251, 0, NULL, 200, 'sim', 'fp_simulator', 4096, 210, 21, 0, 0, 0.000252, 5, false, '2025-01-15 19:06:29.293643+00', '[]', NULL, NULL, '{"said": "5 of many. This is s", "length": 94, "share": 0.25, "day": "2024-02-29"}', NULL, '[{"said":"5 of many. This is s","length":94,"share":0.25,"day":"2024-02-29"},[],[]]');
INSERT INTO public.pipeline_attempts VALUES (17, 12, 16, 'notes', 1, 3, NULL, 'merge', 'ok', 'openai:sim', 'native', NULL, 0, 168, 1, NULL, 200, 'sim', 'fp_simulator', 4096, 206, 22, 0, 0, 0.00025, 3, false, '2025-01-15 19:06:29.293643+00', '[]', NULL, NULL, '{"said": "{\"said\":\"This is sen", "length": 87, "share": 0.25, "day": "2024-02-29"}', NULL, '[{"said":"{\"said\":\"This is sen","length":87,"share":null,"day":null},[],[]]');
INSERT INTO public.pipeline_attempts VALUES (18, 12, 17, 'notes', 1, 3, NULL, 'merge', 'ok', 'openai:sim', 'native', NULL, 0, 251, 2, NULL, 200, 'sim', 'fp_simulator', 4096, 207, 23, 0, 0, 0.000253, 1, false, '2025-01-15 19:06:29.293643+00', '[]', NULL, NULL, '{"said": "{\"said\":\"{\\\"said\\\":\\", "length": 90, "share": 0.25, "day": "2024-02-29"}', NULL, '[{"said":"{\"said\":\"{\\\"said\\\":\\","length":90,"share":null,"day":null},[],[]]');
INSERT INTO public.pipeline_attempts VALUES (19, 13, NULL, 'thanks', 1, 4, NULL, 'first', 'tool_calls', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 257, 5, 0, 0, 0.000267, 4, false, '2025-01-15 19:06:29.531873+00', '[]', NULL, NULL, '{"to": "ann"}', '{"text":"","tool_calls":[["call_000044","send","{\"to\": \"ann\"}"]]}', NULL);
INSERT INTO public.pipeline_attempts VALUES (21, 13, 20, 'thanks', 1, 4, NULL, 'continue', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 258, 16, 0, 0, 0.00029, 5, false, '2025-01-15 19:06:29.575988+00', '[]', NULL, NULL, '{"said": "ann", "length": 3, "share": 0.25, "day": "2024-02-29"}', NULL, NULL);
INSERT INTO public.pipeline_attempts VALUES (20, 13, 19, 'thanks', 1, 4, NULL, 'tool', 'tool_result', 'openai:sim', NULL, 'send', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 53, false, '2025-01-15 19:06:29.575988+00', '[]', NULL, NULL, 'Sent.', '{"answers":["call_000044","send","{\"to\": \"ann\"}"]}', NULL);
INSERT INTO public.pipeline_attempts VALUES (22, 14, NULL, 'reviews', 1, 5, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 189, 18, 0, 0, 0.000225, 5, false, '2025-01-15 19:06:29.851341+00', '[]', NULL, NULL, '{"said": "Review r1.", "length": 10, "share": 0.25, "day": "2024-02-29"}', NULL, NULL);
INSERT INTO public.pipeline_attempts VALUES (23, 15, NULL, 'reviews', 1, 5, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 189, 18, 0, 0, 0.000225, 1, false, '2025-01-15 19:06:29.911885+00', '[]', NULL, NULL, '{"said": "Review r2.", "length": 10, "share": 0.25, "day": "2024-02-29"}', NULL, NULL);


INSERT INTO public.pipeline_batches VALUES (1, 'batched', '180b252772114993', 'pipeline-6d485979689b6c8f5f98dddb', 'pending', 6, 'openai:sim', '[[["openai:sim", "native", 4096, null, true, false]], 1]', 'batch_000050', 3, 555, 0, NULL, 0.0131205, 0, NULL, '2025-01-15 19:06:30.115212+00');


INSERT INTO public.pipeline_cursors VALUES ('reviews', 'SOURCE-KEY', '{"reached": "20000", "since": null, "is_time": false, "reading": "a2a23bee999a3d7f7e582a1bb0d9afaa"}');


INSERT INTO public.pipeline_documents VALUES ('feedback', '007', 1, 'cca31fbf26b100a0bdcd28be09d080a2', false, '2025-01-15 19:06:28.63612+00', '{"shop":"北京","stars":2}', 'It''s late.
Again.');
INSERT INTO public.pipeline_documents VALUES ('feedback', 'twin', 1, 'cca31fbf26b100a0bdcd28be09d080a2', false, '2025-01-15 19:06:28.63612+00', '{}', 'It''s late.
Again.');
INSERT INTO public.pipeline_documents VALUES ('feedback', '中文', 2, '1a69c7db99f3a5b48390d188c5cf6e02', false, '2025-01-15 19:06:28.63612+00', '{}', '送货很快。🙂');
INSERT INTO public.pipeline_documents VALUES ('feedback', 'repaired', 3, 'df771aa9da409c8004fd944d282f5788', false, '2025-01-15 19:06:28.63612+00', '{}', 'Wrong once.');
INSERT INTO public.pipeline_documents VALUES ('feedback', 'invalid', 4, '4f8d0019b7438463bf07724b3b1facfa', false, '2025-01-15 19:06:28.63612+00', '{}', 'Wrong always.');
INSERT INTO public.pipeline_documents VALUES ('feedback', 'refused', 5, '497486abbe794f6217b484e9a4550875', false, '2025-01-15 19:06:28.63612+00', '{}', 'Refuse this.');
INSERT INTO public.pipeline_documents VALUES ('feedback', '963dc87a32a0a10b7887038dc0d51ff2', 7, '963dc87a32a0a10b7887038dc0d51ff2', false, '2025-01-15 19:06:28.63612+00', '{}', 'This row has no id.');
INSERT INTO public.pipeline_documents VALUES ('feedback', 'resolved', 8, '609208b872dc1b080b584518e00e80fb', true, '2025-01-15 19:06:28.63612+00', '{}', 'Wrong until a person looks.');
INSERT INTO public.pipeline_documents VALUES ('news', 'n1', 9, '1d23c924ed60b04139ee55576af713c0', false, '2025-01-15 19:06:28.963075+00', '{}', '🙂 林知远 left Quillon, and Quillon fell.');
INSERT INTO public.pipeline_documents VALUES ('news', 'n2', 10, '12d359c2c0f9b59f7b526fedb858e23d', false, '2025-01-15 19:06:28.963075+00', '{}', 'Nothing happened.');
INSERT INTO public.pipeline_documents VALUES ('notes', 'short', 11, 'fcb84bfb018c98da2771c3971adcbdc1', false, '2025-01-15 19:06:29.198815+00', '{}', 'A short note.');
INSERT INTO public.pipeline_documents VALUES ('notes', 'long', 12, '10c2add3068c730d0f52553816e9a2b5', false, '2025-01-15 19:06:29.198815+00', '{}', 'This is sentence 0 of many. This is sentence 1 of many. This is sentence 2 of many. This is sentence 3 of many. This is sentence 4 of many. This is sentence 5 of many. This is sentence 6 of many. This is sentence 7 of many. This is sentence 8 of many.');
INSERT INTO public.pipeline_documents VALUES ('thanks', 't1', 13, '49915e0d7d4b402e3017d010bc1c0e83', false, '2025-01-15 19:06:29.453346+00', '{}', 'ann');
INSERT INTO public.pipeline_documents VALUES ('reviews', 'r1', 14, 'e53e543e00cc9bfc013d8adb1c033b26', false, '2025-01-15 19:06:29.759481+00', '{"changed":10000}', 'Review r1.');
INSERT INTO public.pipeline_documents VALUES ('reviews', 'r2', 15, 'd8337c4cee60632c62327f2f27ff83f6', false, '2025-01-15 19:06:29.759481+00', '{"changed":20000}', 'Review r2.');
INSERT INTO public.pipeline_documents VALUES ('batched', 'b0', 16, '7c3f1911b3aca20ab3d8ba4c0073cf96', false, '2025-01-15 19:06:30.057455+00', '{}', 'Batched text 0.');
INSERT INTO public.pipeline_documents VALUES ('batched', 'b1', 17, '4787b9daf85a9f38d397c9a56ffee225', false, '2025-01-15 19:06:30.057455+00', '{}', 'Batched text 1.');
INSERT INTO public.pipeline_documents VALUES ('batched', 'b2', 18, '09d8b01ad2ea1ffc1a7d11d01a8b3085', false, '2025-01-15 19:06:30.057455+00', '{}', 'Batched text 2.');


INSERT INTO public.pipeline_effects VALUES ('thanks', 't1', 'send', 'cde2c6fc07f7380c47e27c6f91748603', '{"to":"ann"}', 'Sent.', false, '2025-01-15 19:06:29.516238+00');


INSERT INTO public.pipeline_failures VALUES (1, 5, 1, 5, 1, 'feedback', '3842a884ef6b5f1d', 'openai:sim', '2025-01-15 19:06:28.736937+00', 'refused', NULL, 'The model refused: I cannot help with that.', '[]');
INSERT INTO public.pipeline_failures VALUES (2, 4, 1, 9, 1, 'feedback', '3842a884ef6b5f1d', 'openai:sim', '2025-01-15 19:06:28.736937+00', 'schema_violation', '/sentiment', '/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"', '[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]');
INSERT INTO public.pipeline_failures VALUES (3, 6, 1, 10, 1, 'feedback', '3842a884ef6b5f1d', 'openai:sim', '2025-01-15 19:06:28.736937+00', 'schema_violation', '/sentiment', '/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"', '[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]');


INSERT INTO public.pipeline_jobs VALUES ('feedback', '3842a884ef6b5f1d', 'openai:sim', 6, 8, 6, 2, 10, 0, 10107, 319, 0.010745000000000001, '{"extracted_feedback": [["document_id", "own", "pointer.document_id"], ["sentiment", "text", "CASE WHEN json_typeof((result.record -> E''sentiment'')) = ''string'' THEN CASE WHEN true THEN ((result.record -> E''sentiment'') #>> ''{}'')::text END END"], ["key_issues", "json", "CASE WHEN json_typeof((result.record -> E''key_issues'')) <> ''null'' THEN CASE WHEN true THEN (result.record -> E''key_issues'')::jsonb END END"], ["product", "text", "CASE WHEN json_typeof((result.record -> E''product'')) = ''string'' THEN CASE WHEN true THEN ((result.record -> E''product'') #>> ''{}'')::text END END"], ["customer_priority", "text", "CASE WHEN json_typeof((result.record -> E''customer_priority'')) = ''string'' THEN CASE WHEN true THEN ((result.record -> E''customer_priority'') #>> ''{}'')::text END END"], ["requires_followup", "boolean", "CASE WHEN json_typeof((result.record -> E''requires_followup'')) = ''boolean'' THEN CASE WHEN true THEN ((result.record -> E''requires_followup'') #>> ''{}'')::boolean END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_feedback__key_issues": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.position - 1"], ["value", "text", "CASE WHEN json_typeof(item.value) = ''string'' THEN CASE WHEN true THEN (item.value #>> ''{}'')::text END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}');
INSERT INTO public.pipeline_jobs VALUES ('news', '50ae977110e5b9f9', 'openai:sim', 2, 2, 2, 0, 2, 0, 2106, 51, 0.002208, '{"extracted_news": [["document_id", "own", "pointer.document_id"], ["entities", "json", "CASE WHEN json_typeof((result.record -> E''entities'')) <> ''null'' THEN CASE WHEN true THEN (result.record -> E''entities'')::jsonb END END"], ["summary", "text", "CASE WHEN json_typeof((result.record -> E''summary'')) = ''string'' THEN CASE WHEN true THEN ((result.record -> E''summary'') #>> ''{}'')::text END END"], ["language", "text", "CASE WHEN json_typeof((result.record -> E''language'')) = ''string'' THEN CASE WHEN true THEN ((result.record -> E''language'') #>> ''{}'')::text END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_news__entities": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.position - 1"], ["name", "text", "CASE WHEN json_typeof((item.value -> E''name'')) = ''string'' THEN CASE WHEN true THEN ((item.value -> E''name'') #>> ''{}'')::text END END"], ["type", "text", "CASE WHEN json_typeof((item.value -> E''type'')) = ''string'' THEN CASE WHEN true THEN ((item.value -> E''type'') #>> ''{}'')::text END END"], ["aliases", "json", "CASE WHEN json_typeof((item.value -> E''aliases'')) <> ''null'' THEN CASE WHEN true THEN (item.value -> E''aliases'')::jsonb END END"], ["mentions", "integer", "CASE WHEN json_typeof((item.value -> E''mentions'')) = ''number'' THEN CASE WHEN ((item.value -> E''mentions'') #>> ''{}'')::numeric % 1 = 0 AND abs(((item.value -> E''mentions'') #>> ''{}'')::numeric) <= 9223372036854775807 THEN ((item.value -> E''mentions'') #>> ''{}'')::numeric::bigint END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}');
INSERT INTO public.pipeline_jobs VALUES ('notes', '180b252772114993', 'openai:sim', 2, 2, 2, 0, 6, 0, 1231, 127, 0.0014850000000000002, '{"extracted_notes": [["document_id", "own", "pointer.document_id"], ["said", "text", "CASE WHEN json_typeof((result.record -> E''said'')) = ''string'' THEN CASE WHEN true THEN ((result.record -> E''said'') #>> ''{}'')::text END END"], ["length", "integer", "CASE WHEN json_typeof((result.record -> E''length'')) = ''number'' THEN CASE WHEN ((result.record -> E''length'') #>> ''{}'')::numeric % 1 = 0 AND abs(((result.record -> E''length'') #>> ''{}'')::numeric) <= 9223372036854775807 THEN ((result.record -> E''length'') #>> ''{}'')::numeric::bigint END END"], ["share", "number", "CASE WHEN json_typeof((result.record -> E''share'')) = ''number'' THEN CASE WHEN abs(((result.record -> E''share'') #>> ''{}'')::numeric) < 1e308 THEN ((result.record -> E''share'') #>> ''{}'')::double precision END END"], ["day", "date", "CASE WHEN ((result.record -> E''day'') #>> ''{}'') ~ ''^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'' THEN CASE WHEN substr(((result.record -> E''day'') #>> ''{}''), 9, 2)::int <= extract(day FROM (left(((result.record -> E''day'') #>> ''{}''), 8) || ''01'')::date + interval ''1 month -1 day'') THEN ((result.record -> E''day'') #>> ''{}'')::date END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}');
INSERT INTO public.pipeline_jobs VALUES ('thanks', '8f84cbd27d21b63d', 'openai:sim', 1, 1, 1, 0, 2, 0, 515, 21, 0.000557, '{"extracted_thanks": [["document_id", "own", "pointer.document_id"], ["said", "text", "CASE WHEN json_typeof((result.record -> E''said'')) = ''string'' THEN CASE WHEN true THEN ((result.record -> E''said'') #>> ''{}'')::text END END"], ["length", "integer", "CASE WHEN json_typeof((result.record -> E''length'')) = ''number'' THEN CASE WHEN ((result.record -> E''length'') #>> ''{}'')::numeric % 1 = 0 AND abs(((result.record -> E''length'') #>> ''{}'')::numeric) <= 9223372036854775807 THEN ((result.record -> E''length'') #>> ''{}'')::numeric::bigint END END"], ["share", "number", "CASE WHEN json_typeof((result.record -> E''share'')) = ''number'' THEN CASE WHEN abs(((result.record -> E''share'') #>> ''{}'')::numeric) < 1e308 THEN ((result.record -> E''share'') #>> ''{}'')::double precision END END"], ["day", "date", "CASE WHEN ((result.record -> E''day'') #>> ''{}'') ~ ''^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'' THEN CASE WHEN substr(((result.record -> E''day'') #>> ''{}''), 9, 2)::int <= extract(day FROM (left(((result.record -> E''day'') #>> ''{}''), 8) || ''01'')::date + interval ''1 month -1 day'') THEN ((result.record -> E''day'') #>> ''{}'')::date END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}');
INSERT INTO public.pipeline_jobs VALUES ('reviews', '180b252772114993', 'openai:sim', 2, 2, 2, 0, 2, 0, 378, 36, 0.00045, '{"extracted_reviews": [["document_id", "own", "pointer.document_id"], ["said", "text", "CASE WHEN json_typeof((result.record -> E''said'')) = ''string'' THEN CASE WHEN true THEN ((result.record -> E''said'') #>> ''{}'')::text END END"], ["length", "integer", "CASE WHEN json_typeof((result.record -> E''length'')) = ''number'' THEN CASE WHEN ((result.record -> E''length'') #>> ''{}'')::numeric % 1 = 0 AND abs(((result.record -> E''length'') #>> ''{}'')::numeric) <= 9223372036854775807 THEN ((result.record -> E''length'') #>> ''{}'')::numeric::bigint END END"], ["share", "number", "CASE WHEN json_typeof((result.record -> E''share'')) = ''number'' THEN CASE WHEN abs(((result.record -> E''share'') #>> ''{}'')::numeric) < 1e308 THEN ((result.record -> E''share'') #>> ''{}'')::double precision END END"], ["day", "date", "CASE WHEN ((result.record -> E''day'') #>> ''{}'') ~ ''^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'' THEN CASE WHEN substr(((result.record -> E''day'') #>> ''{}''), 9, 2)::int <= extract(day FROM (left(((result.record -> E''day'') #>> ''{}''), 8) || ''01'')::date + interval ''1 month -1 day'') THEN ((result.record -> E''day'') #>> ''{}'')::date END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}');
INSERT INTO public.pipeline_jobs VALUES ('batched', '180b252772114993', NULL, 0, 3, 0, 0, 0, 0, 0, 0, 0, '{"extracted_batched": [["document_id", "own", "pointer.document_id"], ["said", "text", "CASE WHEN json_typeof((result.record -> E''said'')) = ''string'' THEN CASE WHEN true THEN ((result.record -> E''said'') #>> ''{}'')::text END END"], ["length", "integer", "CASE WHEN json_typeof((result.record -> E''length'')) = ''number'' THEN CASE WHEN ((result.record -> E''length'') #>> ''{}'')::numeric % 1 = 0 AND abs(((result.record -> E''length'') #>> ''{}'')::numeric) <= 9223372036854775807 THEN ((result.record -> E''length'') #>> ''{}'')::numeric::bigint END END"], ["share", "number", "CASE WHEN json_typeof((result.record -> E''share'')) = ''number'' THEN CASE WHEN abs(((result.record -> E''share'') #>> ''{}'')::numeric) < 1e308 THEN ((result.record -> E''share'') #>> ''{}'')::double precision END END"], ["day", "date", "CASE WHEN ((result.record -> E''day'') #>> ''{}'') ~ ''^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'' THEN CASE WHEN substr(((result.record -> E''day'') #>> ''{}''), 9, 2)::int <= extract(day FROM (left(((result.record -> E''day'') #>> ''{}''), 8) || ''01'')::date + interval ''1 month -1 day'') THEN ((result.record -> E''day'') #>> ''{}'')::date END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}');


INSERT INTO public.pipeline_records VALUES ('feedback', '007', 1, 1);
INSERT INTO public.pipeline_records VALUES ('feedback', 'twin', 1, 2);
INSERT INTO public.pipeline_records VALUES ('feedback', '中文', 2, 3);
INSERT INTO public.pipeline_records VALUES ('feedback', 'repaired', 3, 4);
INSERT INTO public.pipeline_records VALUES ('feedback', '963dc87a32a0a10b7887038dc0d51ff2', 4, 5);
INSERT INTO public.pipeline_records VALUES ('feedback', 'resolved', 5, 6);
INSERT INTO public.pipeline_records VALUES ('news', 'n1', 6, 1);
INSERT INTO public.pipeline_records VALUES ('news', 'n2', 7, 2);
INSERT INTO public.pipeline_records VALUES ('notes', 'short', 8, 1);
INSERT INTO public.pipeline_records VALUES ('notes', 'long', 9, 2);
INSERT INTO public.pipeline_records VALUES ('thanks', 't1', 10, 1);
INSERT INTO public.pipeline_records VALUES ('reviews', 'r1', 11, 1);
INSERT INTO public.pipeline_records VALUES ('reviews', 'r2', 12, 2);


INSERT INTO public.pipeline_results VALUES (1, 1, 1, 1, 1, 'feedback', '3842a884ef6b5f1d', 'openai:sim', '2025-01-15 19:06:28.697273+00', '{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}', '[]', '[]');
INSERT INTO public.pipeline_results VALUES (2, 2, 1, 2, 1, 'feedback', '3842a884ef6b5f1d', 'openai:sim', '2025-01-15 19:06:28.736937+00', '{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}', '[]', '[]');
INSERT INTO public.pipeline_results VALUES (3, 3, 1, 7, 1, 'feedback', '3842a884ef6b5f1d', 'openai:sim', '2025-01-15 19:06:28.736937+00', '{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}', '[]', '[]');
INSERT INTO public.pipeline_results VALUES (4, 7, 1, 8, 1, 'feedback', '3842a884ef6b5f1d', 'openai:sim', '2025-01-15 19:06:28.736937+00', '{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}', '[]', '[]');
INSERT INTO public.pipeline_results VALUES (5, 8, 1, NULL, NULL, 'feedback', '3842a884ef6b5f1d', 'person', '2025-01-15 19:06:28.841611+00', '{"sentiment":"neutral","key_issues":["late delivery"],"product":null,"customer_priority":"medium","requires_followup":true}', '[]', '[]');
INSERT INTO public.pipeline_results VALUES (6, 9, 1, 11, 2, 'news', '50ae977110e5b9f9', 'openai:sim', '2025-01-15 19:06:29.022548+00', '{"entities":[{"name":"林知远","type":"person","aliases":[],"mentions":1},{"name":"Quillon","type":"organization","aliases":[],"mentions":2}],"summary":"Some news.","language":"en"}', '[]', '[{"path":"/entities/0/name","start":2,"end":5},{"path":"/entities/1/name","start":11,"end":18},{"path":"/entities/1/name","start":24,"end":31}]');
INSERT INTO public.pipeline_results VALUES (7, 10, 1, 12, 2, 'news', '50ae977110e5b9f9', 'openai:sim', '2025-01-15 19:06:29.063639+00', '{"entities":[],"summary":"Some news.","language":"en"}', '[{"path":"","code":"no_entities","message":"No entities were found."}]', '[]');
INSERT INTO public.pipeline_results VALUES (8, 11, 1, 13, 3, 'notes', '180b252772114993', 'openai:sim', '2025-01-15 19:06:29.262119+00', '{"said":"A short note.","length":13,"share":0.25,"day":"2024-02-29"}', '[]', '[]');
INSERT INTO public.pipeline_results VALUES (9, 12, 1, 18, 3, 'notes', '180b252772114993', 'openai:sim', '2025-01-15 19:06:29.293643+00', '{"said":"{\"said\":\"{\\\"said\\\":\\","length":90,"share":0.25,"day":"2024-02-29"}', '[]', '[]');
INSERT INTO public.pipeline_results VALUES (10, 13, 1, 21, 4, 'thanks', '8f84cbd27d21b63d', 'openai:sim', '2025-01-15 19:06:29.575988+00', '{"said":"ann","length":3,"share":0.25,"day":"2024-02-29"}', '[]', '[]');
INSERT INTO public.pipeline_results VALUES (11, 14, 1, 22, 5, 'reviews', '180b252772114993', 'openai:sim', '2025-01-15 19:06:29.851341+00', '{"said":"Review r1.","length":10,"share":0.25,"day":"2024-02-29"}', '[]', '[]');
INSERT INTO public.pipeline_results VALUES (12, 15, 1, 23, 5, 'reviews', '180b252772114993', 'openai:sim', '2025-01-15 19:06:29.911885+00', '{"said":"Review r2.","length":10,"share":0.25,"day":"2024-02-29"}', '[]', '[]');


INSERT INTO public.pipeline_runs VALUES (5, 'run', 'reviews', 'openai:sim', 'host', 1, NULL, '2025-01-15 19:06:29.799477+00', '2025-01-15 19:06:29.944148+00', '2025-01-15 19:06:29.944148+00', NULL, 2, 2, 0, 2, 0.00045, 0, 0);
INSERT INTO public.pipeline_runs VALUES (1, 'run', 'feedback', 'openai:sim', 'host', 1, NULL, '2025-01-15 19:06:28.660236+00', '2025-01-15 19:06:28.763593+00', '2025-01-15 19:06:28.763593+00', NULL, 2, 5, 3, 10, 0.010745000000000001, 0, 0);
INSERT INTO public.pipeline_runs VALUES (6, 'run', 'batched', 'openai:sim', 'host', 1, NULL, '2025-01-15 19:06:30.079586+00', '2025-01-15 19:06:30.162481+00', '2025-01-15 19:06:30.162481+00', 'batches_pending', 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.pipeline_runs VALUES (2, 'run', 'news', 'openai:sim', 'host', 1, NULL, '2025-01-15 19:06:28.98565+00', '2025-01-15 19:06:29.084923+00', '2025-01-15 19:06:29.084923+00', NULL, 2, 2, 0, 2, 0.002208, 0, 0);
INSERT INTO public.pipeline_runs VALUES (3, 'run', 'notes', 'openai:sim', 'host', 1, NULL, '2025-01-15 19:06:29.223714+00', '2025-01-15 19:06:29.316123+00', '2025-01-15 19:06:29.316123+00', NULL, 2, 2, 0, 6, 0.0014850000000000002, 0, 0);
INSERT INTO public.pipeline_runs VALUES (4, 'run', 'thanks', 'openai:sim', 'host', 1, NULL, '2025-01-15 19:06:29.47835+00', '2025-01-15 19:06:29.602278+00', '2025-01-15 19:06:29.602278+00', NULL, 2, 1, 0, 2, 0.000557, 0, 0);


INSERT INTO public.pipeline_schema_version VALUES ('0001');


INSERT INTO public.pipeline_tasks VALUES (1, 'feedback', '3842a884ef6b5f1d', 'cca31fbf26b100a0bdcd28be09d080a2', '', 'succeeded', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 19:06:28.63612+00');
INSERT INTO public.pipeline_tasks VALUES (2, 'feedback', '3842a884ef6b5f1d', '1a69c7db99f3a5b48390d188c5cf6e02', '', 'succeeded', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 19:06:28.63612+00');
INSERT INTO public.pipeline_tasks VALUES (3, 'feedback', '3842a884ef6b5f1d', 'df771aa9da409c8004fd944d282f5788', '', 'succeeded', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 19:06:28.63612+00');
INSERT INTO public.pipeline_tasks VALUES (7, 'feedback', '3842a884ef6b5f1d', '963dc87a32a0a10b7887038dc0d51ff2', '', 'succeeded', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 19:06:28.63612+00');
INSERT INTO public.pipeline_tasks VALUES (4, 'feedback', '3842a884ef6b5f1d', '4f8d0019b7438463bf07724b3b1facfa', '', 'failed', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 19:06:28.63612+00');
INSERT INTO public.pipeline_tasks VALUES (5, 'feedback', '3842a884ef6b5f1d', '497486abbe794f6217b484e9a4550875', '', 'failed', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 19:06:28.63612+00');
INSERT INTO public.pipeline_tasks VALUES (6, 'feedback', '3842a884ef6b5f1d', '609208b872dc1b080b584518e00e80fb', '', 'failed', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 19:06:28.63612+00');
INSERT INTO public.pipeline_tasks VALUES (8, 'feedback', '3842a884ef6b5f1d', '609208b872dc1b080b584518e00e80fb', 'resolved', 'succeeded', 1, 1, 1, 0, 0, 0, NULL, NULL, NULL, '2025-01-15 19:06:28.841611+00');
INSERT INTO public.pipeline_tasks VALUES (9, 'news', '50ae977110e5b9f9', '1d23c924ed60b04139ee55576af713c0', '', 'succeeded', 1, 1, 1, 1, 0, 0, 2, NULL, NULL, '2025-01-15 19:06:28.963075+00');
INSERT INTO public.pipeline_tasks VALUES (10, 'news', '50ae977110e5b9f9', '12d359c2c0f9b59f7b526fedb858e23d', '', 'succeeded', 1, 1, 1, 1, 0, 0, 2, NULL, NULL, '2025-01-15 19:06:28.963075+00');
INSERT INTO public.pipeline_tasks VALUES (11, 'notes', '180b252772114993', 'fcb84bfb018c98da2771c3971adcbdc1', '', 'succeeded', 1, 1, 1, 1, 0, 0, 3, NULL, NULL, '2025-01-15 19:06:29.198815+00');
INSERT INTO public.pipeline_tasks VALUES (12, 'notes', '180b252772114993', '10c2add3068c730d0f52553816e9a2b5', '', 'succeeded', 1, 1, 1, 1, 0, 0, 3, NULL, NULL, '2025-01-15 19:06:29.198815+00');
INSERT INTO public.pipeline_tasks VALUES (13, 'thanks', '8f84cbd27d21b63d', '49915e0d7d4b402e3017d010bc1c0e83', 't1', 'succeeded', 1, 1, 1, 1, 0, 0, 4, NULL, NULL, '2025-01-15 19:06:29.453346+00');
INSERT INTO public.pipeline_tasks VALUES (14, 'reviews', '180b252772114993', 'e53e543e00cc9bfc013d8adb1c033b26', '', 'succeeded', 1, 1, 1, 1, 0, 0, 5, NULL, NULL, '2025-01-15 19:06:29.759481+00');
INSERT INTO public.pipeline_tasks VALUES (15, 'reviews', '180b252772114993', 'd8337c4cee60632c62327f2f27ff83f6', '', 'succeeded', 1, 1, 1, 1, 0, 0, 5, NULL, NULL, '2025-01-15 19:06:29.759481+00');
INSERT INTO public.pipeline_tasks VALUES (16, 'batched', '180b252772114993', '7c3f1911b3aca20ab3d8ba4c0073cf96', '', 'batched', 1, 1, 1, 1, 0, 0, NULL, 1, NULL, '2025-01-15 19:06:30.057455+00');
INSERT INTO public.pipeline_tasks VALUES (17, 'batched', '180b252772114993', '4787b9daf85a9f38d397c9a56ffee225', '', 'batched', 1, 1, 1, 1, 0, 0, NULL, 1, NULL, '2025-01-15 19:06:30.057455+00');
INSERT INTO public.pipeline_tasks VALUES (18, 'batched', '180b252772114993', '09d8b01ad2ea1ffc1a7d11d01a8b3085', '', 'batched', 1, 1, 1, 1, 0, 0, NULL, 1, NULL, '2025-01-15 19:06:30.057455+00');


INSERT INTO public.pipeline_versions VALUES ('feedback', '3842a884ef6b5f1d', '{"additionalProperties":false,"properties":{"sentiment":{"enum":["positive","neutral","negative"],"title":"Sentiment","type":"string"},"key_issues":{"description":"The problems raised, in the customer''s language","items":{"type":"string"},"title":"Key Issues","type":"array"},"product":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null,"description":"The product, if the customer names one","title":"Product"},"customer_priority":{"anyOf":[{"enum":["low","medium","high"],"type":"string"},{"type":"null"}],"default":null,"title":"Customer Priority"},"requires_followup":{"description":"Whether someone should contact the customer","title":"Requires Followup","type":"boolean"}},"required":["sentiment","key_issues","requires_followup"],"title":"Feedback","type":"object"}', 'Read the customer''s feedback, in English or Chinese, and say whether the customer is satisfied (positive) or dissatisfied (negative). Use neutral when there is no opinion, or no side prevails. List the problems in the customer''s own words. Priority is high when money, safety or keeping the customer is at stake.', '2025-01-15 19:06:28.612223+00');
INSERT INTO public.pipeline_versions VALUES ('news', '50ae977110e5b9f9', '{"additionalProperties":false,"properties":{"entities":{"items":{"$ref":"#/$defs/Entity"},"title":"Entities","type":"array"},"summary":{"description":"One short sentence, in the text''s language","title":"Summary","type":"string"},"language":{"title":"Language","type":"string"}},"required":["entities","summary","language"],"title":"News","type":"object","$defs":{"Entity":{"additionalProperties":false,"properties":{"name":{"description":"Exactly as the text writes it","title":"Name","type":"string"},"type":{"enum":["person","organization","location","product","other"],"title":"Type","type":"string"},"aliases":{"default":[],"description":"Its other names in the text","items":{"type":"string"},"title":"Aliases","type":"array"},"mentions":{"title":"Mentions","type":"integer"}},"required":["name","type","mentions"],"title":"Entity","type":"object"}}}', 'Find the proper names in a news text: the names of people, organizations, places and products. Copy each name once, exactly as written, without titles. Many texts have one name or none. Then summarise the text.', '2025-01-15 19:06:28.939314+00');
INSERT INTO public.pipeline_versions VALUES ('notes', '180b252772114993', '{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}', '', '2025-01-15 19:06:29.167019+00');
INSERT INTO public.pipeline_versions VALUES ('thanks', '8f84cbd27d21b63d', '{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}', '', '2025-01-15 19:06:29.407113+00');
INSERT INTO public.pipeline_versions VALUES ('reviews', '180b252772114993', '{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}', '', '2025-01-15 19:06:29.708656+00');
INSERT INTO public.pipeline_versions VALUES ('batched', '180b252772114993', '{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}', '', '2025-01-15 19:06:30.032619+00');


SELECT pg_catalog.setval('public.pipeline_attempts_id_seq', 23, true);


SELECT pg_catalog.setval('public.pipeline_batches_id_seq', 1, true);


SELECT pg_catalog.setval('public.pipeline_failures_id_seq', 3, true);


SELECT pg_catalog.setval('public.pipeline_results_id_seq', 12, true);


SELECT pg_catalog.setval('public.pipeline_runs_id_seq', 6, true);


SELECT pg_catalog.setval('public.pipeline_tasks_id_seq', 18, true);


ALTER TABLE ONLY public.pipeline_attempts
    ADD CONSTRAINT pipeline_attempts_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.pipeline_batches
    ADD CONSTRAINT pipeline_batches_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.pipeline_budgets
    ADD CONSTRAINT pipeline_budgets_pkey PRIMARY KEY (name);


ALTER TABLE ONLY public.pipeline_cursors
    ADD CONSTRAINT pipeline_cursors_pkey PRIMARY KEY (job, source);


ALTER TABLE ONLY public.pipeline_documents
    ADD CONSTRAINT pipeline_documents_pkey PRIMARY KEY (job, id);


ALTER TABLE ONLY public.pipeline_earlier_texts
    ADD CONSTRAINT pipeline_earlier_texts_pkey PRIMARY KEY (job, document_id, text_hash);


ALTER TABLE ONLY public.pipeline_effects
    ADD CONSTRAINT pipeline_effects_pkey PRIMARY KEY (job, document_id, tool, key);


ALTER TABLE ONLY public.pipeline_failures
    ADD CONSTRAINT pipeline_failures_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.pipeline_jobs
    ADD CONSTRAINT pipeline_jobs_pkey PRIMARY KEY (name);


ALTER TABLE ONLY public.pipeline_quota_shares
    ADD CONSTRAINT pipeline_quota_shares_pkey PRIMARY KEY (quota, run_id);


ALTER TABLE ONLY public.pipeline_records
    ADD CONSTRAINT pipeline_records_pkey PRIMARY KEY (job, document_id);


ALTER TABLE ONLY public.pipeline_results
    ADD CONSTRAINT pipeline_results_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.pipeline_runs
    ADD CONSTRAINT pipeline_runs_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.pipeline_schema_version
    ADD CONSTRAINT pipeline_schema_version_pkc PRIMARY KEY (version_num);


ALTER TABLE ONLY public.pipeline_tasks
    ADD CONSTRAINT pipeline_tasks_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.pipeline_versions
    ADD CONSTRAINT pipeline_versions_pkey PRIMARY KEY (job, version);


CREATE INDEX pipeline_attempts_task ON public.pipeline_attempts USING btree (task_id);


CREATE INDEX pipeline_documents_task ON public.pipeline_documents USING btree (task_id);


CREATE UNIQUE INDEX pipeline_failures_round ON public.pipeline_failures USING btree (task_id, round);


CREATE UNIQUE INDEX pipeline_records_seq ON public.pipeline_records USING btree (job, seq);


CREATE UNIQUE INDEX pipeline_results_round ON public.pipeline_results USING btree (task_id, round);


CREATE INDEX pipeline_runs_alive ON public.pipeline_runs USING btree (alive_until);


CREATE INDEX pipeline_tasks_batched ON public.pipeline_tasks USING btree (batch_id, id) WHERE (state = 'batched'::text);


CREATE INDEX pipeline_tasks_failed ON public.pipeline_tasks USING btree (job, id) WHERE (state = 'failed'::text);


CREATE UNIQUE INDEX pipeline_tasks_key ON public.pipeline_tasks USING btree (job, text_hash, owner, job_version);


CREATE INDEX pipeline_tasks_queued ON public.pipeline_tasks USING btree (job, job_version, priority, id) WHERE (state = 'queued'::text);


CREATE INDEX pipeline_tasks_running ON public.pipeline_tasks USING btree (job, job_version) WHERE (state = 'running'::text);


