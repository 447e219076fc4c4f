SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.pipeline_records (
    job text NOT NULL,
    document_id text NOT NULL,
    result_id bigint NOT NULL,
    seq bigint NOT NULL,
    job_version text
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
    spans json NOT NULL,
    unabridged json
);


CREATE VIEW public.extracted_batched AS
 SELECT pointer.document_id,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'said'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((parsed.whole -> 'said'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS said,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'length'::text)) = 'number'::text) THEN
            CASE
                WHEN ((((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric % (1)::numeric) = (0)::numeric) AND (((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric >= ('-9223372036854775808'::bigint)::numeric) AND ((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric <= ('9223372036854775807'::bigint)::numeric))) THEN ((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric)::bigint
                ELSE NULL::bigint
            END
            ELSE NULL::bigint
        END AS length,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'share'::text)) = 'number'::text) THEN
            CASE
                WHEN (abs((((parsed.whole -> 'share'::text) #>> '{}'::text[]))::numeric) < '179769313486231580000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'::numeric) THEN (((parsed.whole -> 'share'::text) #>> '{}'::text[]))::double precision
                ELSE NULL::double precision
            END
            ELSE NULL::double precision
        END AS share,
        CASE
            WHEN (((parsed.whole -> 'day'::text) #>> '{}'::text[]) ~ '^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'::text) THEN
            CASE
                WHEN (((substr(((parsed.whole -> 'day'::text) #>> '{}'::text[]), 9, 2))::integer)::numeric <= EXTRACT(day FROM ((("left"(((parsed.whole -> 'day'::text) #>> '{}'::text[]), 8) || '01'::text))::date + '1 mon -1 days'::interval))) THEN (((parsed.whole -> 'day'::text) #>> '{}'::text[]))::date
                ELSE NULL::date
            END
            ELSE NULL::date
        END AS day,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM ((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL ( SELECT (result.record)::jsonb AS record
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'batched'::text);


CREATE TABLE public.pipeline_documents (
    job text NOT NULL,
    id text NOT NULL,
    task_id bigint NOT NULL,
    text_hash text NOT NULL,
    resolved boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone NOT NULL,
    fields json NOT NULL,
    text text NOT NULL,
    context json,
    columns json
);


CREATE VIEW public.extracted_cases AS
 SELECT pointer.document_id,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'issues'::text)) <> 'null'::text) THEN
            CASE
                WHEN true THEN (parsed.whole -> 'issues'::text)
                ELSE NULL::jsonb
            END
            ELSE NULL::jsonb
        END AS issues,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'names'::text)) <> 'null'::text) THEN
            CASE
                WHEN true THEN (parsed.whole -> 'names'::text)
                ELSE NULL::jsonb
            END
            ELSE NULL::jsonb
        END AS names,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq,
        CASE
            WHEN (jsonb_typeof(((document.columns -> 'shop'::text))::jsonb) = 'string'::text) THEN
            CASE
                WHEN true THEN ((document.columns -> 'shop'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS shop,
    (
        CASE
            WHEN (jsonb_typeof(((document.columns -> 'stars'::text))::jsonb) = 'string'::text) THEN
            CASE
                WHEN true THEN ((document.columns -> 'stars'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END)::bigint AS stars,
        CASE
            WHEN (((document.columns -> 'document_date'::text) #>> '{}'::text[]) ~ '^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'::text) THEN
            CASE
                WHEN (((substr(((document.columns -> 'document_date'::text) #>> '{}'::text[]), 9, 2))::integer)::numeric <= EXTRACT(day FROM ((("left"(((document.columns -> 'document_date'::text) #>> '{}'::text[]), 8) || '01'::text))::date + '1 mon -1 days'::interval))) THEN (((document.columns -> 'document_date'::text) #>> '{}'::text[]))::date
                ELSE NULL::date
            END
            ELSE NULL::date
        END AS document_date
   FROM (((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     JOIN public.pipeline_documents document ON (((document.job = pointer.job) AND (document.id = pointer.document_id))))
     CROSS JOIN LATERAL ( SELECT (result.record)::jsonb AS record
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'cases'::text);


CREATE VIEW public."extracted_cases.naming" AS
 SELECT pointer.document_id,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'name'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((parsed.whole -> 'name'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS name,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM ((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL ( SELECT (result.record)::jsonb AS record
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'cases.naming'::text);


CREATE VIEW public.extracted_cases__issues AS
 SELECT pointer.document_id,
    (item."position" - 1) AS item_index,
        CASE
            WHEN (jsonb_typeof((item.value)::jsonb) = 'string'::text) THEN
            CASE
                WHEN true THEN (item.value #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS value,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq,
        CASE
            WHEN (jsonb_typeof(((document.columns -> 'shop'::text))::jsonb) = 'string'::text) THEN
            CASE
                WHEN true THEN ((document.columns -> 'shop'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS shop,
    (
        CASE
            WHEN (jsonb_typeof(((document.columns -> 'stars'::text))::jsonb) = 'string'::text) THEN
            CASE
                WHEN true THEN ((document.columns -> 'stars'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END)::bigint AS stars,
        CASE
            WHEN (((document.columns -> 'document_date'::text) #>> '{}'::text[]) ~ '^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'::text) THEN
            CASE
                WHEN (((substr(((document.columns -> 'document_date'::text) #>> '{}'::text[]), 9, 2))::integer)::numeric <= EXTRACT(day FROM ((("left"(((document.columns -> 'document_date'::text) #>> '{}'::text[]), 8) || '01'::text))::date + '1 mon -1 days'::interval))) THEN (((document.columns -> 'document_date'::text) #>> '{}'::text[]))::date
                ELSE NULL::date
            END
            ELSE NULL::date
        END AS document_date
   FROM ((((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     JOIN public.pipeline_documents document ON (((document.job = pointer.job) AND (document.id = pointer.document_id))))
     CROSS JOIN LATERAL json_array_elements(
        CASE
            WHEN (json_typeof((result.record -> 'issues'::text)) = 'array'::text) THEN (result.record -> 'issues'::text)
            ELSE NULL::json
        END) WITH ORDINALITY item(value, "position"))
     CROSS JOIN LATERAL ( SELECT (item.value)::jsonb AS value
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'cases'::text);


CREATE VIEW public.extracted_cases__names AS
 SELECT pointer.document_id,
    (item."position" - 1) AS item_index,
        CASE
            WHEN (jsonb_typeof((item.value)::jsonb) = 'string'::text) THEN
            CASE
                WHEN true THEN (item.value #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS value,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq,
        CASE
            WHEN (jsonb_typeof(((document.columns -> 'shop'::text))::jsonb) = 'string'::text) THEN
            CASE
                WHEN true THEN ((document.columns -> 'shop'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS shop,
    (
        CASE
            WHEN (jsonb_typeof(((document.columns -> 'stars'::text))::jsonb) = 'string'::text) THEN
            CASE
                WHEN true THEN ((document.columns -> 'stars'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END)::bigint AS stars,
        CASE
            WHEN (((document.columns -> 'document_date'::text) #>> '{}'::text[]) ~ '^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'::text) THEN
            CASE
                WHEN (((substr(((document.columns -> 'document_date'::text) #>> '{}'::text[]), 9, 2))::integer)::numeric <= EXTRACT(day FROM ((("left"(((document.columns -> 'document_date'::text) #>> '{}'::text[]), 8) || '01'::text))::date + '1 mon -1 days'::interval))) THEN (((document.columns -> 'document_date'::text) #>> '{}'::text[]))::date
                ELSE NULL::date
            END
            ELSE NULL::date
        END AS document_date
   FROM ((((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     JOIN public.pipeline_documents document ON (((document.job = pointer.job) AND (document.id = pointer.document_id))))
     CROSS JOIN LATERAL json_array_elements(
        CASE
            WHEN (json_typeof((result.record -> 'names'::text)) = 'array'::text) THEN (result.record -> 'names'::text)
            ELSE NULL::json
        END) WITH ORDINALITY item(value, "position"))
     CROSS JOIN LATERAL ( SELECT (item.value)::jsonb AS value
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'cases'::text);


CREATE VIEW public.extracted_feedback AS
 SELECT pointer.document_id,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'sentiment'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((parsed.whole -> 'sentiment'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS sentiment,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'key_issues'::text)) <> 'null'::text) THEN
            CASE
                WHEN true THEN (parsed.whole -> 'key_issues'::text)
                ELSE NULL::jsonb
            END
            ELSE NULL::jsonb
        END AS key_issues,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'product'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((parsed.whole -> 'product'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS product,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'customer_priority'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((parsed.whole -> 'customer_priority'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS customer_priority,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'requires_followup'::text)) = 'boolean'::text) THEN
            CASE
                WHEN true THEN (((parsed.whole -> 'requires_followup'::text) #>> '{}'::text[]))::boolean
                ELSE NULL::boolean
            END
            ELSE NULL::boolean
        END AS requires_followup,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM ((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL ( SELECT (result.record)::jsonb AS record
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'feedback'::text);


CREATE VIEW public.extracted_feedback__key_issues AS
 SELECT pointer.document_id,
    (item."position" - 1) AS item_index,
        CASE
            WHEN (jsonb_typeof((item.value)::jsonb) = 'string'::text) THEN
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
   FROM (((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL json_array_elements(
        CASE
            WHEN (json_typeof((result.record -> 'key_issues'::text)) = 'array'::text) THEN (result.record -> 'key_issues'::text)
            ELSE NULL::json
        END) WITH ORDINALITY item(value, "position"))
     CROSS JOIN LATERAL ( SELECT (item.value)::jsonb AS value
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'feedback'::text);


CREATE VIEW public.extracted_framed AS
 SELECT pointer.document_id,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'issues'::text)) <> 'null'::text) THEN
            CASE
                WHEN true THEN (parsed.whole -> 'issues'::text)
                ELSE NULL::jsonb
            END
            ELSE NULL::jsonb
        END AS issues,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'names'::text)) <> 'null'::text) THEN
            CASE
                WHEN true THEN (parsed.whole -> 'names'::text)
                ELSE NULL::jsonb
            END
            ELSE NULL::jsonb
        END AS names,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM ((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL ( SELECT (result.record)::jsonb AS record
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'framed'::text);


CREATE VIEW public.extracted_framed__issues AS
 SELECT pointer.document_id,
    (item."position" - 1) AS item_index,
        CASE
            WHEN (jsonb_typeof((item.value)::jsonb) = 'string'::text) THEN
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
   FROM (((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL json_array_elements(
        CASE
            WHEN (json_typeof((result.record -> 'issues'::text)) = 'array'::text) THEN (result.record -> 'issues'::text)
            ELSE NULL::json
        END) WITH ORDINALITY item(value, "position"))
     CROSS JOIN LATERAL ( SELECT (item.value)::jsonb AS value
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'framed'::text);


CREATE VIEW public.extracted_framed__names AS
 SELECT pointer.document_id,
    (item."position" - 1) AS item_index,
        CASE
            WHEN (jsonb_typeof((item.value)::jsonb) = 'string'::text) THEN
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
   FROM (((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL json_array_elements(
        CASE
            WHEN (json_typeof((result.record -> 'names'::text)) = 'array'::text) THEN (result.record -> 'names'::text)
            ELSE NULL::json
        END) WITH ORDINALITY item(value, "position"))
     CROSS JOIN LATERAL ( SELECT (item.value)::jsonb AS value
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'framed'::text);


CREATE VIEW public.extracted_news AS
 SELECT pointer.document_id,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'entities'::text)) <> 'null'::text) THEN
            CASE
                WHEN true THEN (parsed.whole -> 'entities'::text)
                ELSE NULL::jsonb
            END
            ELSE NULL::jsonb
        END AS entities,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'summary'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((parsed.whole -> 'summary'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS summary,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'language'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((parsed.whole -> 'language'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS language,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM ((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL ( SELECT (result.record)::jsonb AS record
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'news'::text);


CREATE VIEW public.extracted_news__entities AS
 SELECT pointer.document_id,
    (item."position" - 1) AS item_index,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'name'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((parsed.whole -> 'name'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS name,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'type'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((parsed.whole -> 'type'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS type,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'aliases'::text)) <> 'null'::text) THEN
            CASE
                WHEN true THEN (parsed.whole -> 'aliases'::text)
                ELSE NULL::jsonb
            END
            ELSE NULL::jsonb
        END AS aliases,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'mentions'::text)) = 'number'::text) THEN
            CASE
                WHEN ((((((parsed.whole -> 'mentions'::text) #>> '{}'::text[]))::numeric % (1)::numeric) = (0)::numeric) AND (((((parsed.whole -> 'mentions'::text) #>> '{}'::text[]))::numeric >= ('-9223372036854775808'::bigint)::numeric) AND ((((parsed.whole -> 'mentions'::text) #>> '{}'::text[]))::numeric <= ('9223372036854775807'::bigint)::numeric))) THEN ((((parsed.whole -> 'mentions'::text) #>> '{}'::text[]))::numeric)::bigint
                ELSE NULL::bigint
            END
            ELSE NULL::bigint
        END AS mentions,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM (((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL json_array_elements(
        CASE
            WHEN (json_typeof((result.record -> 'entities'::text)) = 'array'::text) THEN (result.record -> 'entities'::text)
            ELSE NULL::json
        END) WITH ORDINALITY item(value, "position"))
     CROSS JOIN LATERAL ( SELECT (item.value)::jsonb AS value
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'news'::text);


CREATE VIEW public.extracted_notes AS
 SELECT pointer.document_id,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'said'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((parsed.whole -> 'said'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS said,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'length'::text)) = 'number'::text) THEN
            CASE
                WHEN ((((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric % (1)::numeric) = (0)::numeric) AND (((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric >= ('-9223372036854775808'::bigint)::numeric) AND ((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric <= ('9223372036854775807'::bigint)::numeric))) THEN ((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric)::bigint
                ELSE NULL::bigint
            END
            ELSE NULL::bigint
        END AS length,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'share'::text)) = 'number'::text) THEN
            CASE
                WHEN (abs((((parsed.whole -> 'share'::text) #>> '{}'::text[]))::numeric) < '179769313486231580000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'::numeric) THEN (((parsed.whole -> 'share'::text) #>> '{}'::text[]))::double precision
                ELSE NULL::double precision
            END
            ELSE NULL::double precision
        END AS share,
        CASE
            WHEN (((parsed.whole -> 'day'::text) #>> '{}'::text[]) ~ '^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'::text) THEN
            CASE
                WHEN (((substr(((parsed.whole -> 'day'::text) #>> '{}'::text[]), 9, 2))::integer)::numeric <= EXTRACT(day FROM ((("left"(((parsed.whole -> 'day'::text) #>> '{}'::text[]), 8) || '01'::text))::date + '1 mon -1 days'::interval))) THEN (((parsed.whole -> 'day'::text) #>> '{}'::text[]))::date
                ELSE NULL::date
            END
            ELSE NULL::date
        END AS day,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM ((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL ( SELECT (result.record)::jsonb AS record
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'notes'::text);


CREATE VIEW public.extracted_packed AS
 SELECT pointer.document_id,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'issues'::text)) <> 'null'::text) THEN
            CASE
                WHEN true THEN (parsed.whole -> 'issues'::text)
                ELSE NULL::jsonb
            END
            ELSE NULL::jsonb
        END AS issues,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'names'::text)) <> 'null'::text) THEN
            CASE
                WHEN true THEN (parsed.whole -> 'names'::text)
                ELSE NULL::jsonb
            END
            ELSE NULL::jsonb
        END AS names,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM ((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL ( SELECT (result.record)::jsonb AS record
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'packed'::text);


CREATE VIEW public.extracted_packed__issues AS
 SELECT pointer.document_id,
    (item."position" - 1) AS item_index,
        CASE
            WHEN (jsonb_typeof((item.value)::jsonb) = 'string'::text) THEN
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
   FROM (((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL json_array_elements(
        CASE
            WHEN (json_typeof((result.record -> 'issues'::text)) = 'array'::text) THEN (result.record -> 'issues'::text)
            ELSE NULL::json
        END) WITH ORDINALITY item(value, "position"))
     CROSS JOIN LATERAL ( SELECT (item.value)::jsonb AS value
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'packed'::text);


CREATE VIEW public.extracted_packed__names AS
 SELECT pointer.document_id,
    (item."position" - 1) AS item_index,
        CASE
            WHEN (jsonb_typeof((item.value)::jsonb) = 'string'::text) THEN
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
   FROM (((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL json_array_elements(
        CASE
            WHEN (json_typeof((result.record -> 'names'::text)) = 'array'::text) THEN (result.record -> 'names'::text)
            ELSE NULL::json
        END) WITH ORDINALITY item(value, "position"))
     CROSS JOIN LATERAL ( SELECT (item.value)::jsonb AS value
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'packed'::text);


CREATE VIEW public.extracted_reviews AS
 SELECT pointer.document_id,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'said'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((parsed.whole -> 'said'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS said,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'length'::text)) = 'number'::text) THEN
            CASE
                WHEN ((((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric % (1)::numeric) = (0)::numeric) AND (((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric >= ('-9223372036854775808'::bigint)::numeric) AND ((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric <= ('9223372036854775807'::bigint)::numeric))) THEN ((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric)::bigint
                ELSE NULL::bigint
            END
            ELSE NULL::bigint
        END AS length,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'share'::text)) = 'number'::text) THEN
            CASE
                WHEN (abs((((parsed.whole -> 'share'::text) #>> '{}'::text[]))::numeric) < '179769313486231580000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'::numeric) THEN (((parsed.whole -> 'share'::text) #>> '{}'::text[]))::double precision
                ELSE NULL::double precision
            END
            ELSE NULL::double precision
        END AS share,
        CASE
            WHEN (((parsed.whole -> 'day'::text) #>> '{}'::text[]) ~ '^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'::text) THEN
            CASE
                WHEN (((substr(((parsed.whole -> 'day'::text) #>> '{}'::text[]), 9, 2))::integer)::numeric <= EXTRACT(day FROM ((("left"(((parsed.whole -> 'day'::text) #>> '{}'::text[]), 8) || '01'::text))::date + '1 mon -1 days'::interval))) THEN (((parsed.whole -> 'day'::text) #>> '{}'::text[]))::date
                ELSE NULL::date
            END
            ELSE NULL::date
        END AS day,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM ((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL ( SELECT (result.record)::jsonb AS record
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'reviews'::text);


CREATE VIEW public.extracted_thanks AS
 SELECT pointer.document_id,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'said'::text)) = 'string'::text) THEN
            CASE
                WHEN true THEN ((parsed.whole -> 'said'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS said,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'length'::text)) = 'number'::text) THEN
            CASE
                WHEN ((((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric % (1)::numeric) = (0)::numeric) AND (((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric >= ('-9223372036854775808'::bigint)::numeric) AND ((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric <= ('9223372036854775807'::bigint)::numeric))) THEN ((((parsed.whole -> 'length'::text) #>> '{}'::text[]))::numeric)::bigint
                ELSE NULL::bigint
            END
            ELSE NULL::bigint
        END AS length,
        CASE
            WHEN (jsonb_typeof((parsed.whole -> 'share'::text)) = 'number'::text) THEN
            CASE
                WHEN (abs((((parsed.whole -> 'share'::text) #>> '{}'::text[]))::numeric) < '179769313486231580000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'::numeric) THEN (((parsed.whole -> 'share'::text) #>> '{}'::text[]))::double precision
                ELSE NULL::double precision
            END
            ELSE NULL::double precision
        END AS share,
        CASE
            WHEN (((parsed.whole -> 'day'::text) #>> '{}'::text[]) ~ '^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'::text) THEN
            CASE
                WHEN (((substr(((parsed.whole -> 'day'::text) #>> '{}'::text[]), 9, 2))::integer)::numeric <= EXTRACT(day FROM ((("left"(((parsed.whole -> 'day'::text) #>> '{}'::text[]), 8) || '01'::text))::date + '1 mon -1 days'::interval))) THEN (((parsed.whole -> 'day'::text) #>> '{}'::text[]))::date
                ELSE NULL::date
            END
            ELSE NULL::date
        END AS day,
    result.created_at AS extracted_at,
    result.model AS extracted_by,
    result.job_version AS extracted_version,
    pointer.seq AS extracted_seq
   FROM ((public.pipeline_records pointer
     JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
     CROSS JOIN LATERAL ( SELECT (result.record)::jsonb AS record
         OFFSET 0) parsed(whole))
  WHERE (pointer.job = 'thanks'::text);


CREATE TABLE public.pipeline_group_values (
    id bigint NOT NULL,
    job text NOT NULL,
    field text NOT NULL,
    value text NOT NULL,
    type text NOT NULL,
    group_id bigint,
    placed_by text,
    typicality double precision DEFAULT 0 NOT NULL,
    documents bigint DEFAULT 0 NOT NULL,
    sample text
);


CREATE TABLE public.pipeline_groups (
    id bigint NOT NULL,
    job text NOT NULL,
    field text NOT NULL,
    name text NOT NULL,
    named_by text NOT NULL
);


CREATE VIEW public.grouped_cases AS
 SELECT placed.document_id,
    placed.field,
    placed.value,
    placed.group_id,
    named.name AS group_name,
        CASE
            WHEN (((document.columns -> 'document_date'::text) #>> '{}'::text[]) ~ '^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'::text) THEN
            CASE
                WHEN (((substr(((document.columns -> 'document_date'::text) #>> '{}'::text[]), 9, 2))::integer)::numeric <= EXTRACT(day FROM ((("left"(((document.columns -> 'document_date'::text) #>> '{}'::text[]), 8) || '01'::text))::date + '1 mon -1 days'::interval))) THEN (((document.columns -> 'document_date'::text) #>> '{}'::text[]))::date
                ELSE NULL::date
            END
            ELSE NULL::date
        END AS document_date,
        CASE
            WHEN (jsonb_typeof(((document.columns -> 'shop'::text))::jsonb) = 'string'::text) THEN
            CASE
                WHEN true THEN ((document.columns -> 'shop'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END AS shop,
    (
        CASE
            WHEN (jsonb_typeof(((document.columns -> 'stars'::text))::jsonb) = 'string'::text) THEN
            CASE
                WHEN true THEN ((document.columns -> 'stars'::text) #>> '{}'::text[])
                ELSE NULL::text
            END
            ELSE NULL::text
        END)::bigint AS stars
   FROM ((( SELECT of_field.document_id,
            'issues'::text AS field,
            of_field.value,
            of_field.group_id
           FROM ( SELECT found.document_id,
                    found.seq,
                    found.result_id,
                    found.item_index,
                    found.value,
                    substr(found.value, 1, 500) AS key,
                    ''::text AS type,
                    known.id AS value_id,
                    known.group_id
                   FROM (( SELECT pointer.document_id,
                            pointer.seq,
                            pointer.result_id,
                            (item."position" - 1) AS item_index,
                                CASE
                                    WHEN (jsonb_typeof((item.value)::jsonb) = 'string'::text) THEN
                                    CASE
WHEN true THEN (item.value #>> '{}'::text[])
ELSE NULL::text
                                    END
                                    ELSE NULL::text
                                END AS value
                           FROM ((public.pipeline_records pointer
                             JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
                             CROSS JOIN LATERAL json_array_elements(
                                CASE
                                    WHEN (json_typeof((result.record -> 'issues'::text)) = 'array'::text) THEN (result.record -> 'issues'::text)
                                    ELSE NULL::json
                                END) WITH ORDINALITY item(value, "position"))
                          WHERE ((pointer.job = 'cases'::text) AND (TRIM(BOTH FROM
                                CASE
                                    WHEN (jsonb_typeof((item.value)::jsonb) = 'string'::text) THEN
                                    CASE
WHEN true THEN (item.value #>> '{}'::text[])
ELSE NULL::text
                                    END
                                    ELSE NULL::text
                                END) <> ''::text))) found
                     LEFT JOIN public.pipeline_group_values known ON (((known.job = 'cases'::text) AND (known.field = 'issues'::text) AND (known.value = substr(found.value, 1, 500)) AND (known.type = ''::text))))) of_field
        UNION ALL
         SELECT of_field.document_id,
            'names'::text AS field,
            of_field.value,
            of_field.group_id
           FROM ( SELECT found.document_id,
                    found.seq,
                    found.result_id,
                    found.item_index,
                    found.value,
                    substr(found.value, 1, 500) AS key,
                    ''::text AS type,
                    known.id AS value_id,
                    known.group_id
                   FROM (( SELECT pointer.document_id,
                            pointer.seq,
                            pointer.result_id,
                            (item."position" - 1) AS item_index,
                                CASE
                                    WHEN (jsonb_typeof((item.value)::jsonb) = 'string'::text) THEN
                                    CASE
WHEN true THEN (item.value #>> '{}'::text[])
ELSE NULL::text
                                    END
                                    ELSE NULL::text
                                END AS value
                           FROM ((public.pipeline_records pointer
                             JOIN public.pipeline_results result ON ((result.id = pointer.result_id)))
                             CROSS JOIN LATERAL json_array_elements(
                                CASE
                                    WHEN (json_typeof((result.record -> 'names'::text)) = 'array'::text) THEN (result.record -> 'names'::text)
                                    ELSE NULL::json
                                END) WITH ORDINALITY item(value, "position"))
                          WHERE ((pointer.job = 'cases'::text) AND (TRIM(BOTH FROM
                                CASE
                                    WHEN (jsonb_typeof((item.value)::jsonb) = 'string'::text) THEN
                                    CASE
WHEN true THEN (item.value #>> '{}'::text[])
ELSE NULL::text
                                    END
                                    ELSE NULL::text
                                END) <> ''::text))) found
                     LEFT JOIN public.pipeline_group_values known ON (((known.job = 'cases'::text) AND (known.field = 'names'::text) AND (known.value = substr(found.value, 1, 500)) AND (known.type = ''::text))))) of_field) placed
     LEFT JOIN public.pipeline_groups named ON ((named.id = placed.group_id)))
     LEFT JOIN public.pipeline_documents document ON (((document.job = 'cases'::text) AND (document.id = placed.document_id))));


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
    accepted json,
    call_id bigint,
    pack_size integer
);


CREATE SEQUENCE public.pipeline_attempts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.pipeline_attempts_id_seq OWNED BY public.pipeline_attempts.id;


CREATE TABLE public.pipeline_barred (
    job text NOT NULL,
    id_hash text NOT NULL
);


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
    created_at timestamp with time zone NOT NULL,
    mask json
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
    "position" text NOT NULL,
    settled text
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
    redo_id bigint DEFAULT 0 NOT NULL,
    text_bytes bigint DEFAULT 0 NOT NULL,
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
    text text NOT NULL,
    context json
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


CREATE SEQUENCE public.pipeline_group_values_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.pipeline_group_values_id_seq OWNED BY public.pipeline_group_values.id;


CREATE TABLE public.pipeline_groupings (
    job text NOT NULL,
    field text NOT NULL,
    kind text NOT NULL,
    settings json NOT NULL,
    seq bigint DEFAULT 0 NOT NULL,
    revision bigint DEFAULT 0 NOT NULL,
    encoder_cost double precision DEFAULT 0 NOT NULL,
    counted json
);


CREATE SEQUENCE public.pipeline_groups_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.pipeline_groups_id_seq OWNED BY public.pipeline_groups.id;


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
    views json,
    column_kinds json,
    big_integers json
);


CREATE TABLE public.pipeline_labels (
    job text NOT NULL,
    document_id text NOT NULL,
    result_id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL
);


CREATE TABLE public.pipeline_masks (
    job text NOT NULL,
    mask json NOT NULL
);


CREATE TABLE public.pipeline_packs (
    batch_id bigint NOT NULL,
    number bigint NOT NULL,
    members json NOT NULL
);


CREATE TABLE public.pipeline_quota_shares (
    quota text NOT NULL,
    run_id bigint NOT NULL,
    busy_until timestamp with time zone NOT NULL,
    paused_until timestamp with time zone NOT NULL,
    pace double precision
);


CREATE TABLE public.pipeline_redos (
    id bigint NOT NULL,
    job text NOT NULL,
    job_version text NOT NULL,
    command text NOT NULL,
    model text,
    is_closed boolean DEFAULT false NOT NULL
);


CREATE SEQUENCE public.pipeline_redos_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.pipeline_redos_id_seq OWNED BY public.pipeline_redos.id;


CREATE TABLE public.pipeline_removals (
    job text NOT NULL,
    document_id text NOT NULL,
    seq bigint NOT NULL,
    removed_at timestamp with time zone NOT NULL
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
    per_second double precision DEFAULT 0 NOT NULL,
    hindrance text,
    paused_until timestamp with time zone,
    left_nothing boolean DEFAULT false NOT NULL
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


CREATE TABLE public.pipeline_vectors (
    value_id bigint NOT NULL,
    job text NOT NULL,
    field text NOT NULL,
    vector bytea NOT NULL
);


CREATE TABLE public.pipeline_versions (
    job text NOT NULL,
    version text NOT NULL,
    schema json NOT NULL,
    instructions text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    request_hash text
);


ALTER TABLE ONLY public.pipeline_attempts ALTER COLUMN id SET DEFAULT nextval('public.pipeline_attempts_id_seq'::regclass);


ALTER TABLE ONLY public.pipeline_batches ALTER COLUMN id SET DEFAULT nextval('public.pipeline_batches_id_seq'::regclass);


ALTER TABLE ONLY public.pipeline_failures ALTER COLUMN id SET DEFAULT nextval('public.pipeline_failures_id_seq'::regclass);


ALTER TABLE ONLY public.pipeline_group_values ALTER COLUMN id SET DEFAULT nextval('public.pipeline_group_values_id_seq'::regclass);


ALTER TABLE ONLY public.pipeline_groups ALTER COLUMN id SET DEFAULT nextval('public.pipeline_groups_id_seq'::regclass);


ALTER TABLE ONLY public.pipeline_redos ALTER COLUMN id SET DEFAULT nextval('public.pipeline_redos_id_seq'::regclass);


ALTER TABLE ONLY public.pipeline_results ALTER COLUMN id SET DEFAULT nextval('public.pipeline_results_id_seq'::regclass);


ALTER TABLE ONLY public.pipeline_runs ALTER COLUMN id SET DEFAULT nextval('public.pipeline_runs_id_seq'::regclass);


ALTER TABLE ONLY public.pipeline_tasks ALTER COLUMN id SET DEFAULT nextval('public.pipeline_tasks_id_seq'::regclass);


INSERT INTO public.pipeline_attempts VALUES (1, 1, NULL, 'cases', 1, 1, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 123, 29, 0, 0, 0.00018, 6, false, '2025-01-15 23:40:18.080858+00', '[]', NULL, NULL, '{"issues":["late late0"],"names":["Acme Inc"]}', NULL, NULL, 1, 4);
INSERT INTO public.pipeline_attempts VALUES (2, 2, NULL, 'cases', 1, 1, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 123, 29, 0, 0, 0.00018, 6, false, '2025-01-15 23:40:18.080858+00', '[]', NULL, NULL, '{"issues":["late late1"],"names":["Acme Inc"]}', NULL, NULL, 1, 4);
INSERT INTO public.pipeline_attempts VALUES (3, 3, NULL, 'cases', 1, 1, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 122, 29, 0, 0, 0.00018, 6, false, '2025-01-15 23:40:18.080858+00', '[]', NULL, NULL, '{"issues":["late late2"],"names":["Acme Inc"]}', NULL, NULL, 1, 4);
INSERT INTO public.pipeline_attempts VALUES (4, 4, NULL, 'cases', 1, 1, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 122, 28, 0, 0, 0.00018, 6, false, '2025-01-15 23:40:18.080858+00', '[]', NULL, NULL, '{"issues":["late late3"],"names":["Acme Inc"]}', NULL, NULL, 1, 4);
INSERT INTO public.pipeline_attempts VALUES (5, 5, NULL, 'cases', 1, 1, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 122, 27, 0, 0, 0.000175, 9, false, '2025-01-15 23:40:18.114552+00', '[]', NULL, NULL, '{"issues":["torn torn0"],"names":["ACME"]}', NULL, NULL, 5, 4);
INSERT INTO public.pipeline_attempts VALUES (6, 6, NULL, 'cases', 1, 1, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 122, 27, 0, 0, 0.000175, 9, false, '2025-01-15 23:40:18.114552+00', '[]', NULL, NULL, '{"issues":["torn torn1"],"names":["ACME"]}', NULL, NULL, 5, 4);
INSERT INTO public.pipeline_attempts VALUES (7, 7, NULL, 'cases', 1, 1, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 121, 27, 0, 0, 0.000175, 9, false, '2025-01-15 23:40:18.114552+00', '[]', NULL, NULL, '{"issues":["torn torn2"],"names":["ACME"]}', NULL, NULL, 5, 4);
INSERT INTO public.pipeline_attempts VALUES (8, 8, NULL, 'cases', 1, 1, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 121, 26, 0, 0, 0.000175, 9, false, '2025-01-15 23:40:18.114552+00', '[]', NULL, NULL, '{"issues":["torn torn3"],"names":["ACME"]}', NULL, NULL, 5, 4);
INSERT INTO public.pipeline_attempts VALUES (9, 9, NULL, 'cases', 1, 1, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 237, 32, 0, 0, 0.0003005, 8, false, '2025-01-15 23:40:18.114552+00', '[]', NULL, NULL, '{"issues":["late for ann@example.com"],"names":["Ann Lee"]}', NULL, NULL, 9, 2);
INSERT INTO public.pipeline_attempts VALUES (12, 12, NULL, 'cases.naming', 1, 3, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 188, 4, 0, 0, 0.000196, 7, false, '2025-01-15 23:40:18.587416+00', '[]', NULL, NULL, '{"name": "Late"}', NULL, NULL, 12, NULL);
INSERT INTO public.pipeline_attempts VALUES (13, 14, NULL, 'cases.naming', 1, 5, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 180, 4, 0, 0, 0.000188, 5, false, '2025-01-15 23:40:19.729614+00', '[]', NULL, NULL, '{"name": "Torn"}', NULL, NULL, 13, NULL);
INSERT INTO public.pipeline_attempts VALUES (14, 15, NULL, 'framed', 1, 6, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 176, 13, 0, 0, NULL, 4, false, '2025-01-15 23:40:20.04941+00', '[]', NULL, NULL, '{"issues": ["late late0"], "names": ["Acme Inc"]}', NULL, NULL, 14, NULL);
INSERT INTO public.pipeline_attempts VALUES (15, 16, NULL, 'framed', 1, 6, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 176, 13, 0, 0, NULL, 3, false, '2025-01-15 23:40:20.078769+00', '[]', NULL, NULL, '{"issues": ["late late1"], "names": ["Acme Inc"]}', NULL, NULL, 15, NULL);
INSERT INTO public.pipeline_attempts VALUES (16, 17, NULL, 'feedback', 1, 7, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 990, 37, 0, 0, 0.001064, 6, false, '2025-01-15 23:40:20.373151+00', '[]', NULL, NULL, '{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL, 16, NULL);
INSERT INTO public.pipeline_attempts VALUES (17, 18, NULL, 'feedback', 1, 7, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 991, 37, 0, 0, 0.001065, 10, false, '2025-01-15 23:40:20.426671+00', '[]', NULL, NULL, '{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL, 17, NULL);
INSERT INTO public.pipeline_attempts VALUES (22, 23, NULL, 'feedback', 1, 7, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 990, 37, 0, 0, 0.001064, 32, false, '2025-01-15 23:40:20.426671+00', '[]', NULL, NULL, '{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL, 22, NULL);
INSERT INTO public.pipeline_attempts VALUES (23, 19, 18, 'feedback', 1, 7, NULL, 'repair', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 1058, 37, 0, 0, 0.001132, 19, false, '2025-01-15 23:40:20.426671+00', '[]', NULL, NULL, '{"sentiment": "negative", "key_issues": ["late delivery", "包装"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL, 23, NULL);
INSERT INTO public.pipeline_attempts VALUES (18, 19, NULL, 'feedback', 1, 7, NULL, 'first', 'contract_error', 'openai:sim', 'native', NULL, NULL, NULL, NULL, 'schema_violation', 200, 'sim', 'fp_simulator', 4096, 988, 33, 0, 0, 0.001054, 19, false, '2025-01-15 23:40:20.426671+00', '[]', '/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"', '[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]', '{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL, 18, NULL);
INSERT INTO public.pipeline_attempts VALUES (19, 20, NULL, 'feedback', 1, 7, NULL, 'first', 'contract_error', 'openai:sim', 'native', NULL, NULL, NULL, NULL, 'schema_violation', 200, 'sim', 'fp_simulator', 4096, 989, 33, 0, 0, 0.001055, 20, false, '2025-01-15 23:40:20.426671+00', '[]', '/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"', '[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]', '{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL, 19, NULL);
INSERT INTO public.pipeline_attempts VALUES (20, 21, NULL, 'feedback', 1, 7, NULL, 'first', 'refused', 'openai:sim', 'native', NULL, NULL, NULL, NULL, 'refused', 200, 'sim', 'fp_simulator', 4096, 988, 6, 0, 0, 0.001, 35, false, '2025-01-15 23:40:20.426671+00', '[]', 'The model refused: I cannot help with that.', '[]', 'I cannot help with that.', '{"finish":"refusal"}', NULL, 20, NULL);
INSERT INTO public.pipeline_attempts VALUES (21, 22, NULL, 'feedback', 1, 7, NULL, 'first', 'contract_error', 'openai:sim', 'native', NULL, NULL, NULL, NULL, 'schema_violation', 200, 'sim', 'fp_simulator', 4096, 992, 33, 0, 0, 0.001058, 33, false, '2025-01-15 23:40:20.426671+00', '[]', '/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"', '[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]', '{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL, 21, NULL);
INSERT INTO public.pipeline_attempts VALUES (24, 20, 19, 'feedback', 1, 7, NULL, 'repair', 'contract_error', 'openai:sim', 'native', NULL, NULL, NULL, NULL, 'schema_violation', 200, 'sim', 'fp_simulator', 4096, 1059, 33, 0, 0, 0.001125, 18, false, '2025-01-15 23:40:20.426671+00', '[]', '/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"', '[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]', '{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL, 24, NULL);
INSERT INTO public.pipeline_attempts VALUES (25, 22, 21, 'feedback', 1, 7, NULL, 'repair', 'contract_error', 'openai:sim', 'native', NULL, NULL, NULL, NULL, 'schema_violation', 200, 'sim', 'fp_simulator', 4096, 1062, 33, 0, 0, 0.001128, 5, false, '2025-01-15 23:40:20.426671+00', '[]', '/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"', '[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]', '{"sentiment": "puzzled", "key_issues": ["late delivery"], "product": null, "customer_priority": "medium", "requires_followup": true}', NULL, NULL, 25, NULL);
INSERT INTO public.pipeline_attempts VALUES (26, 25, NULL, 'news', 1, 8, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 1057, 40, 0, 0, 0.001137, 5, false, '2025-01-15 23:40:20.830531+00', '[]', NULL, NULL, '{"entities": [{"name": "林知远", "type": "person", "aliases": []}, {"name": "Quillon", "type": "organization", "aliases": []}], "summary": "Some news."}', '{"null_means_absent":true}', NULL, 26, NULL);
INSERT INTO public.pipeline_attempts VALUES (27, 26, NULL, 'news', 1, 8, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 1049, 11, 0, 0, 0.001071, 3, false, '2025-01-15 23:40:20.857423+00', '[]', NULL, NULL, '{"entities": [], "summary": "Some news."}', '{"null_means_absent":true}', NULL, 27, NULL);
INSERT INTO public.pipeline_attempts VALUES (28, 27, NULL, 'notes', 1, 9, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 190, 19, 0, 0, 0.000228, 8, false, '2025-01-15 23:40:21.138257+00', '[]', NULL, NULL, '{"said": "A short note.", "length": 13, "share": 0.25, "day": "2024-02-29"}', NULL, NULL, 28, NULL);
INSERT INTO public.pipeline_attempts VALUES (29, 28, NULL, 'notes', 1, 9, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, 0, 84, 0, NULL, 200, 'sim', 'fp_simulator', 4096, 270, 21, 0, 0, 0.000312, 8, false, '2025-01-15 23:40:21.17667+00', '[]', NULL, NULL, '{"said": "This is sentence 0 o", "length": 84, "share": 0.25, "day": "2024-02-29"}', NULL, '[{"said":"This is sentence 0 o","length":84,"share":0.25,"day":"2024-02-29"},[],[]]', 29, NULL);
INSERT INTO public.pipeline_attempts VALUES (30, 28, NULL, 'notes', 1, 9, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, 73, 168, 0, NULL, 200, 'sim', 'fp_simulator', 4096, 273, 21, 0, 0, 0.000315, 14, false, '2025-01-15 23:40:21.17667+00', '[]', NULL, NULL, '{"said": "2 of many. This is s", "length": 95, "share": 0.25, "day": "2024-02-29"}', NULL, '[{"said":"2 of many. This is s","length":95,"share":0.25,"day":"2024-02-29"},[],[]]', 30, NULL);
INSERT INTO public.pipeline_attempts VALUES (31, 28, NULL, 'notes', 1, 9, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, 157, 251, 0, NULL, 200, 'sim', 'fp_simulator', 4096, 273, 21, 0, 0, 0.000315, 13, false, '2025-01-15 23:40:21.17667+00', '[]', NULL, NULL, '{"said": "5 of many. This is s", "length": 94, "share": 0.25, "day": "2024-02-29"}', NULL, '[{"said":"5 of many. This is s","length":94,"share":0.25,"day":"2024-02-29"},[],[]]', 31, NULL);
INSERT INTO public.pipeline_attempts VALUES (32, 28, 31, 'notes', 1, 9, NULL, 'merge', 'ok', 'openai:sim', 'native', NULL, 0, 168, 1, NULL, 200, 'sim', 'fp_simulator', 4096, 206, 22, 0, 0, 0.00025, 3, false, '2025-01-15 23:40:21.17667+00', '[]', NULL, NULL, '{"said": "{\"said\":\"This is sen", "length": 87, "share": 0.25, "day": "2024-02-29"}', NULL, '[{"said":"{\"said\":\"This is sen","length":87,"share":null,"day":null},[],[]]', 32, NULL);
INSERT INTO public.pipeline_attempts VALUES (33, 28, 32, 'notes', 1, 9, NULL, 'merge', 'ok', 'openai:sim', 'native', NULL, 0, 251, 2, NULL, 200, 'sim', 'fp_simulator', 4096, 207, 23, 0, 0, 0.000253, 2, false, '2025-01-15 23:40:21.17667+00', '[]', NULL, NULL, '{"said": "{\"said\":\"{\\\"said\\\":\\", "length": 90, "share": 0.25, "day": "2024-02-29"}', NULL, '[{"said":"{\"said\":\"{\\\"said\\\":\\","length":90,"share":null,"day":null},[],[]]', 33, NULL);
INSERT INTO public.pipeline_attempts VALUES (34, 29, NULL, 'thanks', 1, 10, NULL, 'first', 'tool_calls', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 257, 5, 0, 0, 0.000267, 3, false, '2025-01-15 23:40:21.445737+00', '[]', NULL, NULL, '{"to": "ann"}', '{"text":"","tool_calls":[["call_000062","send","{\"to\": \"ann\"}"]]}', NULL, 34, NULL);
INSERT INTO public.pipeline_attempts VALUES (35, 29, 34, 'thanks', 1, 10, NULL, 'tool', 'tool_result', 'openai:sim', NULL, 'send', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 40, false, '2025-01-15 23:40:21.485516+00', '[]', NULL, NULL, 'Sent.', '{"answers":["call_000062","send","{\"to\": \"ann\"}"]}', NULL, NULL, NULL);
INSERT INTO public.pipeline_attempts VALUES (36, 29, 35, 'thanks', 1, 10, NULL, 'continue', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 258, 16, 0, 0, 0.00029, 4, false, '2025-01-15 23:40:21.502147+00', '[]', NULL, NULL, '{"said": "ann", "length": 3, "share": 0.25, "day": "2024-02-29"}', NULL, NULL, 36, NULL);
INSERT INTO public.pipeline_attempts VALUES (37, 30, NULL, 'reviews', 1, 11, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 189, 18, 0, 0, 0.000225, 3, false, '2025-01-15 23:40:21.780115+00', '[]', NULL, NULL, '{"said": "Review r1.", "length": 10, "share": 0.25, "day": "2024-02-29"}', NULL, NULL, 37, NULL);
INSERT INTO public.pipeline_attempts VALUES (38, 31, NULL, 'reviews', 1, 11, NULL, 'first', 'ok', 'openai:sim', 'native', NULL, NULL, NULL, NULL, NULL, 200, 'sim', 'fp_simulator', 4096, 189, 18, 0, 0, 0.000225, 2, false, '2025-01-15 23:40:21.801816+00', '[]', NULL, NULL, '{"said": "Review r2.", "length": 10, "share": 0.25, "day": "2024-02-29"}', NULL, NULL, 38, NULL);


INSERT INTO public.pipeline_barred VALUES ('cases', '95144b44f2a5ff5aa796af152bc61f59');


INSERT INTO public.pipeline_batches VALUES (1, 'batched', '180b252772114993', 'pipeline-3ca63e0e428113302f8b3ea7', 'pending', 12, 'openai:sim', '[[["openai:sim", "native", 4096, null, true, false]], 1]', 'batch_000068', 3, 555, 0, NULL, 0.0131205, 0, NULL, '2025-01-15 23:40:22.031537+00', '[[], [], []]');
INSERT INTO public.pipeline_batches VALUES (2, 'packed', '1b0cc5c8aaf29e8f', 'pipeline-885036c59ae340b84c758d88', 'pending', 13, 'openai:sim', '[[["openai:sim", "native", 4096, null, true, false]], 1]', 'batch_000070', 1, 435, 555, NULL, 0.0047485, 0, NULL, '2025-01-15 23:40:22.329803+00', '[["email"], [], []]');


INSERT INTO public.pipeline_cursors VALUES ('framed', 'data frame', '["pandas", "key", "Int64"]', NULL);
INSERT INTO public.pipeline_cursors VALUES ('reviews', 'SOURCE-KEY', '{"reached": "20000", "since": null, "is_time": false, "reading": "a2a23bee999a3d7f7e582a1bb0d9afaa"}', '{"since": null}');


INSERT INTO public.pipeline_documents VALUES ('cases', 'c0', 1, '292aa56853d02fb202344ddf2e8d7a39', false, '2025-01-15 23:40:17.965261+00', '{"shop":"Oslo","stars":0,"day":"2024-03-01","customer":"Ann Lee","account":{"Number":70}}', 'late late0; Acme Inc', '{"shop":"Oslo"}', '{"shop":"Oslo","stars":"0","document_date":"2024-03-01"}');
INSERT INTO public.pipeline_documents VALUES ('cases', 'c2', 3, 'adc8cfa6c1acd5b0a376e75cff6e3ad2', false, '2025-01-15 23:40:17.965261+00', '{"shop":"Oslo","stars":2,"day":"2024-03-03","customer":"Ann Lee","account":{"Number":72}}', 'late late2; Acme Inc', '{"shop":"Oslo"}', '{"shop":"Oslo","stars":"2","document_date":"2024-03-03"}');
INSERT INTO public.pipeline_documents VALUES ('cases', 'c3', 4, '58c9dd25ccfed05cc8782ef431edfa30', false, '2025-01-15 23:40:17.965261+00', '{"shop":"北京","stars":3,"day":"2024-03-04","customer":"Ann Lee","account":{"Number":73}}', 'late late3; Acme Inc', '{"shop":"北京"}', '{"shop":"北京","stars":"3","document_date":"2024-03-04"}');
INSERT INTO public.pipeline_documents VALUES ('cases', 'c4', 5, 'b002e87b2a95ac934888c1dc7692c29e', false, '2025-01-15 23:40:17.965261+00', '{"shop":"Oslo","stars":4,"day":"2024-03-05","customer":"Ann Lee","account":{"Number":74}}', 'torn torn0; ACME', '{"shop":"Oslo"}', '{"shop":"Oslo","stars":"4","document_date":"2024-03-05"}');
INSERT INTO public.pipeline_documents VALUES ('cases', 'c5', 6, '6a1e359c80cc226264eb93ba3f9d1fd8', false, '2025-01-15 23:40:17.965261+00', '{"shop":"北京","stars":0,"day":"2024-03-06","customer":"Ann Lee","account":{"Number":75}}', 'torn torn1; ACME', '{"shop":"北京"}', '{"shop":"北京","stars":"0","document_date":"2024-03-06"}');
INSERT INTO public.pipeline_documents VALUES ('cases', 'c6', 7, '0fff61890ace9f9196f1108b56bd9d2b', false, '2025-01-15 23:40:17.965261+00', '{"shop":"Oslo","stars":1,"day":"2024-03-07","customer":"Ann Lee","account":{"Number":76}}', 'torn torn2; ACME', '{"shop":"Oslo"}', '{"shop":"Oslo","stars":"1","document_date":"2024-03-07"}');
INSERT INTO public.pipeline_documents VALUES ('cases', 'c7', 8, 'ab05810be60045186bd558a5ce698aab', false, '2025-01-15 23:40:17.965261+00', '{"shop":"北京","stars":2,"day":"2024-03-08","customer":"Ann Lee","account":{"Number":77}}', 'torn torn3; ACME', '{"shop":"北京"}', '{"shop":"北京","stars":"2","document_date":"2024-03-08"}');
INSERT INTO public.pipeline_documents VALUES ('cases', 'c8', 9, 'b48c09707503987e2fda149b5b3e64a3', false, '2025-01-15 23:40:17.965261+00', '{"shop":"Oslo","stars":3,"day":"2024-03-09","customer":"Ann Lee","account":{"Number":78}}', 'late for ann@example.com; Ann Lee', '{"shop":"Oslo"}', '{"shop":"Oslo","stars":"3","document_date":"2024-03-09"}');
INSERT INTO public.pipeline_documents VALUES ('cases.naming', 'issues:2', 12, '37821664eb8335a87b2f7b0262b45b79', false, '2025-01-15 23:40:18.441018+00', '{"values":[3,4,5,2,1]}', '- late late1
- late late2
- late late3
- late late0
- late for [EMAIL_1]', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('cases', 'c1', 13, '172d0760f92aa3affe7029a564dd978f', true, '2025-01-15 23:40:17.965261+00', '{"shop":"北京","stars":1,"day":"2024-03-02","customer":"Ann Lee","account":{"Number":71}}', 'late late1; Acme Inc', '{"shop":"北京"}', '{"shop":"北京","stars":"1","document_date":"2024-03-02"}');
INSERT INTO public.pipeline_documents VALUES ('cases.naming', 'issues:1', 14, 'f2eda3be9d6ffe3d98fccac3c9f38439', false, '2025-01-15 23:40:19.63814+00', '{"values":[8,7,9]}', '- torn torn1
- torn torn0
- torn torn2', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('framed', '7', 15, '37cd1becd24a8e4d4d72c5e0b5ba6d1c', false, '2025-01-15 23:40:19.950326+00', '{}', 'late late0; Acme Inc', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('framed', '8', 16, '116ec24c6be4d9972ad0fec3e322bd9e', false, '2025-01-15 23:40:19.950326+00', '{}', 'late late1; Acme Inc', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('feedback', '007', 17, 'cca31fbf26b100a0bdcd28be09d080a2', false, '2025-01-15 23:40:20.272299+00', '{"shop":"北京","stars":2}', 'It''s late.
Again.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('feedback', 'twin', 17, 'cca31fbf26b100a0bdcd28be09d080a2', false, '2025-01-15 23:40:20.272299+00', '{}', 'It''s late.
Again.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('feedback', '中文', 18, '1a69c7db99f3a5b48390d188c5cf6e02', false, '2025-01-15 23:40:20.272299+00', '{}', '送货很快。🙂', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('feedback', 'repaired', 19, 'df771aa9da409c8004fd944d282f5788', false, '2025-01-15 23:40:20.272299+00', '{}', 'Wrong once.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('feedback', 'invalid', 20, '4f8d0019b7438463bf07724b3b1facfa', false, '2025-01-15 23:40:20.272299+00', '{}', 'Wrong always.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('feedback', 'refused', 21, '497486abbe794f6217b484e9a4550875', false, '2025-01-15 23:40:20.272299+00', '{}', 'Refuse this.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('feedback', '963dc87a32a0a10b7887038dc0d51ff2', 23, '963dc87a32a0a10b7887038dc0d51ff2', false, '2025-01-15 23:40:20.272299+00', '{}', 'This row has no id.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('feedback', 'resolved', 24, '609208b872dc1b080b584518e00e80fb', true, '2025-01-15 23:40:20.272299+00', '{}', 'Wrong until a person looks.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('news', 'n1', 25, '1d23c924ed60b04139ee55576af713c0', false, '2025-01-15 23:40:20.737411+00', '{}', '🙂 林知远 left Quillon, and Quillon fell.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('news', 'n2', 26, '12d359c2c0f9b59f7b526fedb858e23d', false, '2025-01-15 23:40:20.737411+00', '{}', 'Nothing happened.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('notes', 'short', 27, 'fcb84bfb018c98da2771c3971adcbdc1', false, '2025-01-15 23:40:21.040245+00', '{}', 'A short note.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('notes', 'long', 28, '10c2add3068c730d0f52553816e9a2b5', false, '2025-01-15 23:40:21.040245+00', '{}', 'This is sentence 0 of many. This is sentence 1 of many. This is sentence 2 of many. This is sentence 3 of many. This is sentence 4 of many. This is sentence 5 of many. This is sentence 6 of many. This is sentence 7 of many. This is sentence 8 of many.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('thanks', 't1', 29, '49915e0d7d4b402e3017d010bc1c0e83', false, '2025-01-15 23:40:21.362054+00', '{}', 'ann', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('reviews', 'r1', 30, 'e53e543e00cc9bfc013d8adb1c033b26', false, '2025-01-15 23:40:21.695006+00', '{"changed":10000}', 'Review r1.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('reviews', 'r2', 31, 'd8337c4cee60632c62327f2f27ff83f6', false, '2025-01-15 23:40:21.695006+00', '{"changed":20000}', 'Review r2.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('batched', 'b0', 32, '7c3f1911b3aca20ab3d8ba4c0073cf96', false, '2025-01-15 23:40:21.954166+00', '{}', 'Batched text 0.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('batched', 'b1', 33, '4787b9daf85a9f38d397c9a56ffee225', false, '2025-01-15 23:40:21.954166+00', '{}', 'Batched text 1.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('batched', 'b2', 34, '09d8b01ad2ea1ffc1a7d11d01a8b3085', false, '2025-01-15 23:40:21.954166+00', '{}', 'Batched text 2.', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('packed', 'p0', 35, 'baf1ded6a8768921c2fe6844e9a5bed1', false, '2025-01-15 23:40:22.248387+00', '{}', 'late 0 for p0@example.com; Acme', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('packed', 'p1', 36, '10c9ee735f0beb5230b93360cc18a93a', false, '2025-01-15 23:40:22.248387+00', '{}', 'late 1 for p1@example.com; Acme', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('packed', 'p2', 37, 'dc0c385618b8d3f6154ea8c33168dda8', false, '2025-01-15 23:40:22.248387+00', '{}', 'late 2 for p2@example.com; Acme', NULL, NULL);
INSERT INTO public.pipeline_documents VALUES ('packed', 'p3', 38, '87b16f49f08d7708857e2a139e6f4df0', false, '2025-01-15 23:40:22.248387+00', '{}', 'late 3 for p3@example.com; Acme', NULL, NULL);


INSERT INTO public.pipeline_effects VALUES ('thanks', 't1', 'send', 'cde2c6fc07f7380c47e27c6f91748603', '{"to":"ann"}', 'Sent.', false, '2025-01-15 23:40:21.460017+00');


INSERT INTO public.pipeline_failures VALUES (1, 21, 1, 20, 7, 'feedback', '3842a884ef6b5f1d', 'openai:sim', '2025-01-15 23:40:20.426671+00', 'refused', NULL, 'The model refused: I cannot help with that.', '[]');
INSERT INTO public.pipeline_failures VALUES (2, 20, 1, 24, 7, 'feedback', '3842a884ef6b5f1d', 'openai:sim', '2025-01-15 23:40:20.426671+00', 'schema_violation', '/sentiment', '/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"', '[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]');
INSERT INTO public.pipeline_failures VALUES (3, 22, 1, 25, 7, 'feedback', '3842a884ef6b5f1d', 'openai:sim', '2025-01-15 23:40:20.426671+00', 'schema_violation', '/sentiment', '/sentiment: Input should be ''positive'', ''neutral'' or ''negative'', got "puzzled"', '[{"path":"/sentiment","code":"literal_error","message":"Input should be ''positive'', ''neutral'' or ''negative'', got \"puzzled\""}]');


INSERT INTO public.pipeline_group_values VALUES (8, 'cases', 'issues', 'torn torn1', '', 1, 'encoder', 0.9164010286331177, 1, 'c5');
INSERT INTO public.pipeline_group_values VALUES (7, 'cases', 'issues', 'torn torn0', '', 1, 'encoder', 0.8992743492126465, 1, 'c4');
INSERT INTO public.pipeline_group_values VALUES (3, 'cases', 'issues', 'late late1', '', 2, 'encoder', 0.9235697984695435, 1, 'c1');
INSERT INTO public.pipeline_group_values VALUES (4, 'cases', 'issues', 'late late2', '', 2, 'encoder', 0.918675422668457, 1, 'c2');
INSERT INTO public.pipeline_group_values VALUES (5, 'cases', 'issues', 'late late3', '', 2, 'encoder', 0.9087705612182617, 1, 'c3');
INSERT INTO public.pipeline_group_values VALUES (9, 'cases', 'issues', 'torn torn2', '', 1, 'encoder', 0.8259510397911072, 1, 'c6');
INSERT INTO public.pipeline_group_values VALUES (2, 'cases', 'issues', 'late late0', '', 2, 'encoder', 0.8453006744384766, 1, 'c0');
INSERT INTO public.pipeline_group_values VALUES (1, 'cases', 'issues', 'late for ann@example.com', '', 2, 'encoder', 0.7872997522354126, 1, 'c8');
INSERT INTO public.pipeline_group_values VALUES (11, 'cases', 'names', 'ACME', '', 3, 'rule', 0, 4, 'c4');
INSERT INTO public.pipeline_group_values VALUES (13, 'cases', 'names', 'Ann Lee', '', 5, 'rule', 1, 1, 'c8');
INSERT INTO public.pipeline_group_values VALUES (10, 'cases', 'issues', 'torn torn3', '', 6, 'person', 0, 1, 'c7');
INSERT INTO public.pipeline_group_values VALUES (12, 'cases', 'names', 'Acme Inc', '', 3, 'rule', 1, 3, 'c0');
INSERT INTO public.pipeline_group_values VALUES (15, 'cases', 'names', 'Acme', '', 3, 'rule', 0, 1, 'c1');


INSERT INTO public.pipeline_groupings VALUES ('cases', 'issues', 'themes', '{"encoder":{"name":"openai:vectors","api_key_env":null,"temperature":null,"strict":null,"max_output_tokens":null,"context_window":null,"price":null,"base_url":"PROVIDER-ADDRESS"},"models":[{"name":"openai:sim","api_key_env":null,"temperature":null,"strict":null,"max_output_tokens":null,"context_window":null,"price":[1.0,2.0],"base_url":"PROVIDER-ADDRESS"}],"count":null}', 12, 11, 0, '[12, 9, "99e15e058cefe4f9ad90e76afd756c7c"]');
INSERT INTO public.pipeline_groupings VALUES ('cases', 'names', 'names', '{"encoder":{"name":"local","api_key_env":null,"temperature":null,"strict":null,"max_output_tokens":null,"context_window":null,"price":null},"models":[],"count":null}', 12, 8, 0, '[12, 9, "df22ed5e8af9d889e9224ff601a32ce3"]');


INSERT INTO public.pipeline_groups VALUES (2, 'cases', 'issues', 'Late', 'model');
INSERT INTO public.pipeline_groups VALUES (3, 'cases', 'names', 'Acme Inc', 'value');
INSERT INTO public.pipeline_groups VALUES (5, 'cases', 'names', 'Ann Lee', 'value');
INSERT INTO public.pipeline_groups VALUES (6, 'cases', 'issues', '包装', 'person');
INSERT INTO public.pipeline_groups VALUES (1, 'cases', 'issues', 'Torn', 'model');


INSERT INTO public.pipeline_jobs VALUES ('cases', '1b0cc5c8aaf29e8f', 'openai:sim', 12, 9, 9, 0, 3, 0, 1449, 286, 0.0020210000000000002, '{"extracted_cases": [["document_id", "own", "pointer.document_id"], ["issues", "json", "CASE WHEN jsonb_typeof((parsed.whole -> E''issues'')::jsonb) <> ''null'' THEN CASE WHEN true THEN (parsed.whole -> E''issues'')::jsonb END END"], ["names", "json", "CASE WHEN jsonb_typeof((parsed.whole -> E''names'')::jsonb) <> ''null'' THEN CASE WHEN true THEN (parsed.whole -> E''names'')::jsonb END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"], ["shop", "text", "CASE WHEN jsonb_typeof((document.\"columns\" -> E''shop'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((document.\"columns\" -> E''shop'') #>> ''{}'')::text END END"], ["stars", "integer", "CAST(CASE WHEN jsonb_typeof((document.\"columns\" -> E''stars'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((document.\"columns\" -> E''stars'') #>> ''{}'')::text END END AS bigint)"], ["document_date", "date", "CASE WHEN ((document.\"columns\" -> E''document_date'') #>> ''{}'') ~ ''^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'' THEN CASE WHEN substr(((document.\"columns\" -> E''document_date'') #>> ''{}''), 9, 2)::int <= extract(day FROM (left(((document.\"columns\" -> E''document_date'') #>> ''{}''), 8) || ''01'')::date + interval ''1 month -1 day'') THEN ((document.\"columns\" -> E''document_date'') #>> ''{}'')::date END END"]], "extracted_cases__issues": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.position - 1"], ["value", "text", "CASE WHEN jsonb_typeof(item.value::jsonb) = ''string'' THEN CASE WHEN true THEN (item.value #>> ''{}'')::text END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"], ["shop", "text", "CASE WHEN jsonb_typeof((document.\"columns\" -> E''shop'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((document.\"columns\" -> E''shop'') #>> ''{}'')::text END END"], ["stars", "integer", "CAST(CASE WHEN jsonb_typeof((document.\"columns\" -> E''stars'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((document.\"columns\" -> E''stars'') #>> ''{}'')::text END END AS bigint)"], ["document_date", "date", "CASE WHEN ((document.\"columns\" -> E''document_date'') #>> ''{}'') ~ ''^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'' THEN CASE WHEN substr(((document.\"columns\" -> E''document_date'') #>> ''{}''), 9, 2)::int <= extract(day FROM (left(((document.\"columns\" -> E''document_date'') #>> ''{}''), 8) || ''01'')::date + interval ''1 month -1 day'') THEN ((document.\"columns\" -> E''document_date'') #>> ''{}'')::date END END"]], "extracted_cases__names": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.position - 1"], ["value", "text", "CASE WHEN jsonb_typeof(item.value::jsonb) = ''string'' THEN CASE WHEN true THEN (item.value #>> ''{}'')::text END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"], ["shop", "text", "CASE WHEN jsonb_typeof((document.\"columns\" -> E''shop'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((document.\"columns\" -> E''shop'') #>> ''{}'')::text END END"], ["stars", "integer", "CAST(CASE WHEN jsonb_typeof((document.\"columns\" -> E''stars'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((document.\"columns\" -> E''stars'') #>> ''{}'')::text END END AS bigint)"], ["document_date", "date", "CASE WHEN ((document.\"columns\" -> E''document_date'') #>> ''{}'') ~ ''^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'' THEN CASE WHEN substr(((document.\"columns\" -> E''document_date'') #>> ''{}''), 9, 2)::int <= extract(day FROM (left(((document.\"columns\" -> E''document_date'') #>> ''{}''), 8) || ''01'')::date + interval ''1 month -1 day'') THEN ((document.\"columns\" -> E''document_date'') #>> ''{}'')::date END END"]], "grouped_cases": [["document_id", "own", "placed.document_id"], ["field", "own", "placed.field /* 8846f416 */"], ["value", "own", "placed.value"], ["group_id", "own", "placed.group_id"], ["group_name", "own", "named.name"], ["document_date", "date", "CASE WHEN ((document.\"columns\" -> E''document_date'') #>> ''{}'') ~ ''^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'' THEN CASE WHEN substr(((document.\"columns\" -> E''document_date'') #>> ''{}''), 9, 2)::int <= extract(day FROM (left(((document.\"columns\" -> E''document_date'') #>> ''{}''), 8) || ''01'')::date + interval ''1 month -1 day'') THEN ((document.\"columns\" -> E''document_date'') #>> ''{}'')::date END END"], ["shop", "text", "CASE WHEN jsonb_typeof((document.\"columns\" -> E''shop'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((document.\"columns\" -> E''shop'') #>> ''{}'')::text END END"], ["stars", "integer", "CAST(CASE WHEN jsonb_typeof((document.\"columns\" -> E''stars'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((document.\"columns\" -> E''stars'') #>> ''{}'')::text END END AS bigint)"]]}', '{"shop": "text", "stars": "integer", "document_date": "date"}', NULL);
INSERT INTO public.pipeline_jobs VALUES ('framed', '1b0cc5c8aaf29e8f', 'openai:sim', 2, 2, 2, 0, 2, 2, 352, 26, 0, '{"extracted_framed": [["document_id", "own", "pointer.document_id"], ["issues", "json", "CASE WHEN jsonb_typeof((parsed.whole -> E''issues'')::jsonb) <> ''null'' THEN CASE WHEN true THEN (parsed.whole -> E''issues'')::jsonb END END"], ["names", "json", "CASE WHEN jsonb_typeof((parsed.whole -> E''names'')::jsonb) <> ''null'' THEN CASE WHEN true THEN (parsed.whole -> E''names'')::jsonb END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_framed__issues": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.position - 1"], ["value", "text", "CASE WHEN jsonb_typeof(item.value::jsonb) = ''string'' THEN CASE WHEN true THEN (item.value #>> ''{}'')::text END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_framed__names": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.position - 1"], ["value", "text", "CASE WHEN jsonb_typeof(item.value::jsonb) = ''string'' THEN CASE WHEN true THEN (item.value #>> ''{}'')::text END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}', '{}', NULL);
INSERT INTO public.pipeline_jobs VALUES ('cases.naming', '53ca25f6827b8240', 'openai:sim', 4, 2, 2, 0, 3, 0, 555, 12, 0.000579, '{"extracted_cases.naming": [["document_id", "own", "pointer.document_id"], ["name", "text", "CASE WHEN jsonb_typeof((parsed.whole -> E''name'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((parsed.whole -> E''name'') #>> ''{}'')::text END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}', '{}', NULL);
INSERT INTO public.pipeline_jobs VALUES ('feedback', '3842a884ef6b5f1d', 'openai:sim', 6, 8, 6, 2, 10, 0, 10107, 319, 0.010745000000000001, '{"extracted_feedback": [["document_id", "own", "pointer.document_id"], ["sentiment", "text", "CASE WHEN jsonb_typeof((parsed.whole -> E''sentiment'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((parsed.whole -> E''sentiment'') #>> ''{}'')::text END END"], ["key_issues", "json", "CASE WHEN jsonb_typeof((parsed.whole -> E''key_issues'')::jsonb) <> ''null'' THEN CASE WHEN true THEN (parsed.whole -> E''key_issues'')::jsonb END END"], ["product", "text", "CASE WHEN jsonb_typeof((parsed.whole -> E''product'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((parsed.whole -> E''product'') #>> ''{}'')::text END END"], ["customer_priority", "text", "CASE WHEN jsonb_typeof((parsed.whole -> E''customer_priority'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((parsed.whole -> E''customer_priority'') #>> ''{}'')::text END END"], ["requires_followup", "boolean", "CASE WHEN jsonb_typeof((parsed.whole -> E''requires_followup'')::jsonb) = ''boolean'' THEN CASE WHEN true THEN ((parsed.whole -> E''requires_followup'') #>> ''{}'')::boolean END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_feedback__key_issues": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.position - 1"], ["value", "text", "CASE WHEN jsonb_typeof(item.value::jsonb) = ''string'' THEN CASE WHEN true THEN (item.value #>> ''{}'')::text END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}', '{}', NULL);
INSERT INTO public.pipeline_jobs VALUES ('news', '50ae977110e5b9f9', 'openai:sim', 2, 2, 2, 0, 2, 0, 2106, 51, 0.002208, '{"extracted_news": [["document_id", "own", "pointer.document_id"], ["entities", "json", "CASE WHEN jsonb_typeof((parsed.whole -> E''entities'')::jsonb) <> ''null'' THEN CASE WHEN true THEN (parsed.whole -> E''entities'')::jsonb END END"], ["summary", "text", "CASE WHEN jsonb_typeof((parsed.whole -> E''summary'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((parsed.whole -> E''summary'') #>> ''{}'')::text END END"], ["language", "text", "CASE WHEN jsonb_typeof((parsed.whole -> E''language'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((parsed.whole -> E''language'') #>> ''{}'')::text END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_news__entities": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.position - 1"], ["name", "text", "CASE WHEN jsonb_typeof((parsed.whole -> E''name'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((parsed.whole -> E''name'') #>> ''{}'')::text END END"], ["type", "text", "CASE WHEN jsonb_typeof((parsed.whole -> E''type'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((parsed.whole -> E''type'') #>> ''{}'')::text END END"], ["aliases", "json", "CASE WHEN jsonb_typeof((parsed.whole -> E''aliases'')::jsonb) <> ''null'' THEN CASE WHEN true THEN (parsed.whole -> E''aliases'')::jsonb END END"], ["mentions", "integer", "CASE WHEN jsonb_typeof((parsed.whole -> E''mentions'')::jsonb) = ''number'' THEN CASE WHEN ((parsed.whole -> E''mentions'') #>> ''{}'')::numeric % 1 = 0 AND ((parsed.whole -> E''mentions'') #>> ''{}'')::numeric BETWEEN -9223372036854775808 AND 9223372036854775807 THEN ((parsed.whole -> E''mentions'') #>> ''{}'')::numeric::bigint END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}', '{}', NULL);
INSERT INTO public.pipeline_jobs VALUES ('thanks', '8f84cbd27d21b63d', 'openai:sim', 1, 1, 1, 0, 2, 0, 515, 21, 0.000557, '{"extracted_thanks": [["document_id", "own", "pointer.document_id"], ["said", "text", "CASE WHEN jsonb_typeof((parsed.whole -> E''said'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((parsed.whole -> E''said'') #>> ''{}'')::text END END"], ["length", "integer", "CASE WHEN jsonb_typeof((parsed.whole -> E''length'')::jsonb) = ''number'' THEN CASE WHEN ((parsed.whole -> E''length'') #>> ''{}'')::numeric % 1 = 0 AND ((parsed.whole -> E''length'') #>> ''{}'')::numeric BETWEEN -9223372036854775808 AND 9223372036854775807 THEN ((parsed.whole -> E''length'') #>> ''{}'')::numeric::bigint END END"], ["share", "number", "CASE WHEN jsonb_typeof((parsed.whole -> E''share'')::jsonb) = ''number'' THEN CASE WHEN abs(((parsed.whole -> E''share'') #>> ''{}'')::numeric) < 1.7976931348623158e308 THEN ((parsed.whole -> E''share'') #>> ''{}'')::double precision END END"], ["day", "date", "CASE WHEN ((parsed.whole -> E''day'') #>> ''{}'') ~ ''^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'' THEN CASE WHEN substr(((parsed.whole -> E''day'') #>> ''{}''), 9, 2)::int <= extract(day FROM (left(((parsed.whole -> E''day'') #>> ''{}''), 8) || ''01'')::date + interval ''1 month -1 day'') THEN ((parsed.whole -> E''day'') #>> ''{}'')::date END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}', '{}', NULL);
INSERT INTO public.pipeline_jobs VALUES ('notes', '180b252772114993', 'openai:sim', 2, 2, 2, 0, 6, 0, 1419, 127, 0.001673, '{"extracted_notes": [["document_id", "own", "pointer.document_id"], ["said", "text", "CASE WHEN jsonb_typeof((parsed.whole -> E''said'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((parsed.whole -> E''said'') #>> ''{}'')::text END END"], ["length", "integer", "CASE WHEN jsonb_typeof((parsed.whole -> E''length'')::jsonb) = ''number'' THEN CASE WHEN ((parsed.whole -> E''length'') #>> ''{}'')::numeric % 1 = 0 AND ((parsed.whole -> E''length'') #>> ''{}'')::numeric BETWEEN -9223372036854775808 AND 9223372036854775807 THEN ((parsed.whole -> E''length'') #>> ''{}'')::numeric::bigint END END"], ["share", "number", "CASE WHEN jsonb_typeof((parsed.whole -> E''share'')::jsonb) = ''number'' THEN CASE WHEN abs(((parsed.whole -> E''share'') #>> ''{}'')::numeric) < 1.7976931348623158e308 THEN ((parsed.whole -> E''share'') #>> ''{}'')::double precision END END"], ["day", "date", "CASE WHEN ((parsed.whole -> E''day'') #>> ''{}'') ~ ''^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'' THEN CASE WHEN substr(((parsed.whole -> E''day'') #>> ''{}''), 9, 2)::int <= extract(day FROM (left(((parsed.whole -> E''day'') #>> ''{}''), 8) || ''01'')::date + interval ''1 month -1 day'') THEN ((parsed.whole -> E''day'') #>> ''{}'')::date END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}', '{}', NULL);
INSERT INTO public.pipeline_jobs VALUES ('reviews', '180b252772114993', 'openai:sim', 2, 2, 2, 0, 2, 0, 378, 36, 0.00045, '{"extracted_reviews": [["document_id", "own", "pointer.document_id"], ["said", "text", "CASE WHEN jsonb_typeof((parsed.whole -> E''said'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((parsed.whole -> E''said'') #>> ''{}'')::text END END"], ["length", "integer", "CASE WHEN jsonb_typeof((parsed.whole -> E''length'')::jsonb) = ''number'' THEN CASE WHEN ((parsed.whole -> E''length'') #>> ''{}'')::numeric % 1 = 0 AND ((parsed.whole -> E''length'') #>> ''{}'')::numeric BETWEEN -9223372036854775808 AND 9223372036854775807 THEN ((parsed.whole -> E''length'') #>> ''{}'')::numeric::bigint END END"], ["share", "number", "CASE WHEN jsonb_typeof((parsed.whole -> E''share'')::jsonb) = ''number'' THEN CASE WHEN abs(((parsed.whole -> E''share'') #>> ''{}'')::numeric) < 1.7976931348623158e308 THEN ((parsed.whole -> E''share'') #>> ''{}'')::double precision END END"], ["day", "date", "CASE WHEN ((parsed.whole -> E''day'') #>> ''{}'') ~ ''^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'' THEN CASE WHEN substr(((parsed.whole -> E''day'') #>> ''{}''), 9, 2)::int <= extract(day FROM (left(((parsed.whole -> E''day'') #>> ''{}''), 8) || ''01'')::date + interval ''1 month -1 day'') THEN ((parsed.whole -> E''day'') #>> ''{}'')::date END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}', '{}', NULL);
INSERT INTO public.pipeline_jobs VALUES ('batched', '180b252772114993', NULL, 0, 3, 0, 0, 0, 0, 0, 0, 0, '{"extracted_batched": [["document_id", "own", "pointer.document_id"], ["said", "text", "CASE WHEN jsonb_typeof((parsed.whole -> E''said'')::jsonb) = ''string'' THEN CASE WHEN true THEN ((parsed.whole -> E''said'') #>> ''{}'')::text END END"], ["length", "integer", "CASE WHEN jsonb_typeof((parsed.whole -> E''length'')::jsonb) = ''number'' THEN CASE WHEN ((parsed.whole -> E''length'') #>> ''{}'')::numeric % 1 = 0 AND ((parsed.whole -> E''length'') #>> ''{}'')::numeric BETWEEN -9223372036854775808 AND 9223372036854775807 THEN ((parsed.whole -> E''length'') #>> ''{}'')::numeric::bigint END END"], ["share", "number", "CASE WHEN jsonb_typeof((parsed.whole -> E''share'')::jsonb) = ''number'' THEN CASE WHEN abs(((parsed.whole -> E''share'') #>> ''{}'')::numeric) < 1.7976931348623158e308 THEN ((parsed.whole -> E''share'') #>> ''{}'')::double precision END END"], ["day", "date", "CASE WHEN ((parsed.whole -> E''day'') #>> ''{}'') ~ ''^(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$'' THEN CASE WHEN substr(((parsed.whole -> E''day'') #>> ''{}''), 9, 2)::int <= extract(day FROM (left(((parsed.whole -> E''day'') #>> ''{}''), 8) || ''01'')::date + interval ''1 month -1 day'') THEN ((parsed.whole -> E''day'') #>> ''{}'')::date END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}', '{}', NULL);
INSERT INTO public.pipeline_jobs VALUES ('packed', '1b0cc5c8aaf29e8f', NULL, 0, 4, 0, 0, 0, 0, 0, 0, 0, '{"extracted_packed": [["document_id", "own", "pointer.document_id"], ["issues", "json", "CASE WHEN jsonb_typeof((parsed.whole -> E''issues'')::jsonb) <> ''null'' THEN CASE WHEN true THEN (parsed.whole -> E''issues'')::jsonb END END"], ["names", "json", "CASE WHEN jsonb_typeof((parsed.whole -> E''names'')::jsonb) <> ''null'' THEN CASE WHEN true THEN (parsed.whole -> E''names'')::jsonb END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_packed__issues": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.position - 1"], ["value", "text", "CASE WHEN jsonb_typeof(item.value::jsonb) = ''string'' THEN CASE WHEN true THEN (item.value #>> ''{}'')::text END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]], "extracted_packed__names": [["document_id", "own", "pointer.document_id"], ["item_index", "own", "item.position - 1"], ["value", "text", "CASE WHEN jsonb_typeof(item.value::jsonb) = ''string'' THEN CASE WHEN true THEN (item.value #>> ''{}'')::text END END"], ["extracted_at", "own", "result.created_at"], ["extracted_by", "own", "result.model"], ["extracted_version", "own", "result.job_version"], ["extracted_seq", "own", "pointer.seq"]]}', '{}', NULL);


INSERT INTO public.pipeline_labels VALUES ('cases', 'c0', 1, '2025-01-15 23:40:19.149536+00');


INSERT INTO public.pipeline_masks VALUES ('cases', '[["email"],["customer"],[]]');
INSERT INTO public.pipeline_masks VALUES ('packed', '[["email"],[],[]]');


INSERT INTO public.pipeline_packs VALUES (2, 1, '{"rm97fb":35,"nd20mv":36,"kv61cw":37,"bj65dn":38}');


INSERT INTO public.pipeline_records VALUES ('cases', 'c0', 1, 1, '1b0cc5c8aaf29e8f');
INSERT INTO public.pipeline_records VALUES ('cases', 'c2', 3, 3, '1b0cc5c8aaf29e8f');
INSERT INTO public.pipeline_records VALUES ('cases', 'c3', 4, 4, '1b0cc5c8aaf29e8f');
INSERT INTO public.pipeline_records VALUES ('cases', 'c4', 5, 5, '1b0cc5c8aaf29e8f');
INSERT INTO public.pipeline_records VALUES ('cases', 'c5', 6, 6, '1b0cc5c8aaf29e8f');
INSERT INTO public.pipeline_records VALUES ('cases', 'c6', 7, 7, '1b0cc5c8aaf29e8f');
INSERT INTO public.pipeline_records VALUES ('cases', 'c7', 8, 8, '1b0cc5c8aaf29e8f');
INSERT INTO public.pipeline_records VALUES ('cases', 'c8', 9, 9, '1b0cc5c8aaf29e8f');
INSERT INTO public.pipeline_records VALUES ('cases.naming', 'issues:2', 12, 2, '53ca25f6827b8240');
INSERT INTO public.pipeline_records VALUES ('cases', 'c1', 13, 11, '1b0cc5c8aaf29e8f');
INSERT INTO public.pipeline_records VALUES ('cases.naming', 'issues:1', 14, 4, '53ca25f6827b8240');
INSERT INTO public.pipeline_records VALUES ('framed', '7', 15, 1, '1b0cc5c8aaf29e8f');
INSERT INTO public.pipeline_records VALUES ('framed', '8', 16, 2, '1b0cc5c8aaf29e8f');
INSERT INTO public.pipeline_records VALUES ('feedback', '007', 17, 1, '3842a884ef6b5f1d');
INSERT INTO public.pipeline_records VALUES ('feedback', 'twin', 17, 2, '3842a884ef6b5f1d');
INSERT INTO public.pipeline_records VALUES ('feedback', '中文', 18, 3, '3842a884ef6b5f1d');
INSERT INTO public.pipeline_records VALUES ('feedback', 'repaired', 20, 4, '3842a884ef6b5f1d');
INSERT INTO public.pipeline_records VALUES ('feedback', '963dc87a32a0a10b7887038dc0d51ff2', 19, 5, '3842a884ef6b5f1d');
INSERT INTO public.pipeline_records VALUES ('feedback', 'resolved', 21, 6, '3842a884ef6b5f1d');
INSERT INTO public.pipeline_records VALUES ('news', 'n1', 22, 1, '50ae977110e5b9f9');
INSERT INTO public.pipeline_records VALUES ('news', 'n2', 23, 2, '50ae977110e5b9f9');
INSERT INTO public.pipeline_records VALUES ('notes', 'short', 24, 1, '180b252772114993');
INSERT INTO public.pipeline_records VALUES ('notes', 'long', 25, 2, '180b252772114993');
INSERT INTO public.pipeline_records VALUES ('thanks', 't1', 26, 1, '8f84cbd27d21b63d');
INSERT INTO public.pipeline_records VALUES ('reviews', 'r1', 27, 1, '180b252772114993');
INSERT INTO public.pipeline_records VALUES ('reviews', 'r2', 28, 2, '180b252772114993');


INSERT INTO public.pipeline_removals VALUES ('cases', 'c9', 12, '2025-01-15 23:40:19.227135+00');
INSERT INTO public.pipeline_removals VALUES ('cases.naming', 'issues:1', 3, '2025-01-15 23:40:19.227135+00');


INSERT INTO public.pipeline_results VALUES (1, 1, 1, 1, 1, 'cases', '1b0cc5c8aaf29e8f', 'openai:sim', '2025-01-15 23:40:18.080858+00', '{"issues":["late late0"],"names":["Acme Inc"]}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (2, 2, 1, 2, 1, 'cases', '1b0cc5c8aaf29e8f', 'openai:sim', '2025-01-15 23:40:18.080858+00', '{"issues":["late late1"],"names":["Acme Inc"]}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (3, 3, 1, 3, 1, 'cases', '1b0cc5c8aaf29e8f', 'openai:sim', '2025-01-15 23:40:18.080858+00', '{"issues":["late late2"],"names":["Acme Inc"]}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (4, 4, 1, 4, 1, 'cases', '1b0cc5c8aaf29e8f', 'openai:sim', '2025-01-15 23:40:18.080858+00', '{"issues":["late late3"],"names":["Acme Inc"]}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (5, 5, 1, 5, 1, 'cases', '1b0cc5c8aaf29e8f', 'openai:sim', '2025-01-15 23:40:18.114552+00', '{"issues":["torn torn0"],"names":["ACME"]}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (6, 6, 1, 6, 1, 'cases', '1b0cc5c8aaf29e8f', 'openai:sim', '2025-01-15 23:40:18.114552+00', '{"issues":["torn torn1"],"names":["ACME"]}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (7, 7, 1, 7, 1, 'cases', '1b0cc5c8aaf29e8f', 'openai:sim', '2025-01-15 23:40:18.114552+00', '{"issues":["torn torn2"],"names":["ACME"]}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (8, 8, 1, 8, 1, 'cases', '1b0cc5c8aaf29e8f', 'openai:sim', '2025-01-15 23:40:18.114552+00', '{"issues":["torn torn3"],"names":["ACME"]}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (9, 9, 1, 9, 1, 'cases', '1b0cc5c8aaf29e8f', 'openai:sim', '2025-01-15 23:40:18.114552+00', '{"issues":["late for ann@example.com"],"names":["Ann Lee"]}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (12, 12, 1, 12, 3, 'cases.naming', '53ca25f6827b8240', 'openai:sim', '2025-01-15 23:40:18.587416+00', '{"name":"Late"}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (13, 13, 1, NULL, NULL, 'cases', '1b0cc5c8aaf29e8f', 'person', '2025-01-15 23:40:19.149536+00', '{"issues":["late late1"],"names":["Acme"]}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (14, 14, 1, 13, 5, 'cases.naming', '53ca25f6827b8240', 'openai:sim', '2025-01-15 23:40:19.729614+00', '{"name":"Torn"}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (15, 15, 1, 14, 6, 'framed', '1b0cc5c8aaf29e8f', 'openai:sim', '2025-01-15 23:40:20.04941+00', '{"issues":["late late0"],"names":["Acme Inc"]}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (16, 16, 1, 15, 6, 'framed', '1b0cc5c8aaf29e8f', 'openai:sim', '2025-01-15 23:40:20.078769+00', '{"issues":["late late1"],"names":["Acme Inc"]}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (17, 17, 1, 16, 7, 'feedback', '3842a884ef6b5f1d', 'openai:sim', '2025-01-15 23:40:20.373151+00', '{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (18, 18, 1, 17, 7, 'feedback', '3842a884ef6b5f1d', 'openai:sim', '2025-01-15 23:40:20.426671+00', '{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (19, 23, 1, 22, 7, 'feedback', '3842a884ef6b5f1d', 'openai:sim', '2025-01-15 23:40:20.426671+00', '{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (20, 19, 1, 23, 7, 'feedback', '3842a884ef6b5f1d', 'openai:sim', '2025-01-15 23:40:20.426671+00', '{"sentiment":"negative","key_issues":["late delivery","包装"],"product":null,"customer_priority":"medium","requires_followup":true}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (21, 24, 1, NULL, NULL, 'feedback', '3842a884ef6b5f1d', 'person', '2025-01-15 23:40:20.572778+00', '{"sentiment":"neutral","key_issues":["late delivery"],"product":null,"customer_priority":"medium","requires_followup":true}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (22, 25, 1, 26, 8, 'news', '50ae977110e5b9f9', 'openai:sim', '2025-01-15 23:40:20.830531+00', '{"entities":[{"name":"林知远","type":"person","aliases":[],"mentions":1},{"name":"Quillon","type":"organization","aliases":[],"mentions":2}],"summary":"Some news.","language":"en"}', '[]', '[{"path":"/entities/0/name","start":2,"end":5},{"path":"/entities/1/name","start":11,"end":18},{"path":"/entities/1/name","start":24,"end":31}]', NULL);
INSERT INTO public.pipeline_results VALUES (23, 26, 1, 27, 8, 'news', '50ae977110e5b9f9', 'openai:sim', '2025-01-15 23:40:20.857423+00', '{"entities":[],"summary":"Some news.","language":"en"}', '[{"path":"","code":"no_entities","message":"No entities were found."}]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (24, 27, 1, 28, 9, 'notes', '180b252772114993', 'openai:sim', '2025-01-15 23:40:21.138257+00', '{"said":"A short note.","length":13,"share":0.25,"day":"2024-02-29"}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (25, 28, 1, 33, 9, 'notes', '180b252772114993', 'openai:sim', '2025-01-15 23:40:21.17667+00', '{"said":"{\"said\":\"{\\\"said\\\":\\","length":90,"share":0.25,"day":"2024-02-29"}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (26, 29, 1, 36, 10, 'thanks', '8f84cbd27d21b63d', 'openai:sim', '2025-01-15 23:40:21.502147+00', '{"said":"ann","length":3,"share":0.25,"day":"2024-02-29"}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (27, 30, 1, 37, 11, 'reviews', '180b252772114993', 'openai:sim', '2025-01-15 23:40:21.780115+00', '{"said":"Review r1.","length":10,"share":0.25,"day":"2024-02-29"}', '[]', '[]', NULL);
INSERT INTO public.pipeline_results VALUES (28, 31, 1, 38, 11, 'reviews', '180b252772114993', 'openai:sim', '2025-01-15 23:40:21.801816+00', '{"said":"Review r2.","length":10,"share":0.25,"day":"2024-02-29"}', '[]', '[]', NULL);


INSERT INTO public.pipeline_runs VALUES (6, 'run', 'framed', 'openai:sim', 'host', 1, NULL, '2025-01-15 23:40:19.980447+00', '2025-01-15 23:40:20.112378+00', '2025-01-15 23:40:20.112378+00', NULL, 2, 2, 0, 2, 0, 0, 0, NULL, '2025-01-15 23:40:20.096904+00', false);
INSERT INTO public.pipeline_runs VALUES (1, 'run', 'cases', 'openai:sim', 'host', 1, NULL, '2025-01-15 23:40:17.997856+00', '2025-01-15 23:40:18.148466+00', '2025-01-15 23:40:18.148466+00', NULL, 2, 10, 0, 3, 0.0020210000000000002, 0, 0, NULL, '2025-01-15 23:40:18.133734+00', false);
INSERT INTO public.pipeline_runs VALUES (2, 'encode', 'cases', 'openai:vectors', 'host', 1, NULL, '2025-01-15 23:40:18.301734+00', '2025-01-15 23:40:18.367528+00', '2025-01-15 23:40:18.367528+00', NULL, 0, 0, 0, 0, 0, 0, 0, NULL, '2025-01-15 23:40:18.311897+00', false);
INSERT INTO public.pipeline_runs VALUES (3, 'group', 'cases.naming', 'openai:sim', 'host', 1, NULL, '2025-01-15 23:40:18.483402+00', '2025-01-15 23:40:18.622807+00', '2025-01-15 23:40:18.622807+00', NULL, 2, 2, 0, 2, 0.00039099999999999996, 0, 0, NULL, '2025-01-15 23:40:18.6067+00', false);
INSERT INTO public.pipeline_runs VALUES (4, 'run', 'cases', 'openai:sim', 'host', 1, NULL, '2025-01-15 23:40:19.489794+00', '2025-01-15 23:40:19.547899+00', '2025-01-15 23:40:19.547899+00', NULL, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, false);
INSERT INTO public.pipeline_runs VALUES (7, 'run', 'feedback', 'openai:sim', 'host', 1, NULL, '2025-01-15 23:40:20.301187+00', '2025-01-15 23:40:20.465754+00', '2025-01-15 23:40:20.465754+00', NULL, 2, 5, 3, 10, 0.010745000000000001, 0, 0, NULL, '2025-01-15 23:40:20.451167+00', false);
INSERT INTO public.pipeline_runs VALUES (5, 'group', 'cases.naming', 'openai:sim', 'host', 1, NULL, '2025-01-15 23:40:19.678448+00', '2025-01-15 23:40:19.769383+00', '2025-01-15 23:40:19.769383+00', NULL, 1, 1, 0, 1, 0.000188, 0, 0, NULL, '2025-01-15 23:40:19.756764+00', false);
INSERT INTO public.pipeline_runs VALUES (10, 'run', 'thanks', 'openai:sim', 'host', 1, NULL, '2025-01-15 23:40:21.386024+00', '2025-01-15 23:40:21.534672+00', '2025-01-15 23:40:21.534672+00', NULL, 3, 1, 0, 2, 0.000557, 0, 0, NULL, '2025-01-15 23:40:21.521028+00', false);
INSERT INTO public.pipeline_runs VALUES (8, 'run', 'news', 'openai:sim', 'host', 1, NULL, '2025-01-15 23:40:20.762833+00', '2025-01-15 23:40:20.889422+00', '2025-01-15 23:40:20.889422+00', NULL, 2, 2, 0, 2, 0.002208, 0, 0, NULL, '2025-01-15 23:40:20.875524+00', false);
INSERT INTO public.pipeline_runs VALUES (9, 'run', 'notes', 'openai:sim', 'host', 1, NULL, '2025-01-15 23:40:21.065752+00', '2025-01-15 23:40:21.209154+00', '2025-01-15 23:40:21.209154+00', NULL, 2, 2, 0, 6, 0.001673, 0, 0, NULL, '2025-01-15 23:40:21.195196+00', false);
INSERT INTO public.pipeline_runs VALUES (11, 'run', 'reviews', 'openai:sim', 'host', 1, NULL, '2025-01-15 23:40:21.723125+00', '2025-01-15 23:40:21.827898+00', '2025-01-15 23:40:21.827898+00', NULL, 2, 2, 0, 2, 0.00045, 0, 0, NULL, '2025-01-15 23:40:21.816639+00', false);
INSERT INTO public.pipeline_runs VALUES (12, 'run', 'batched', 'openai:sim', 'host', 1, NULL, '2025-01-15 23:40:21.976539+00', '2025-01-15 23:40:22.109759+00', '2025-01-15 23:40:22.109759+00', 'batches_pending', 0, 0, 0, 0, 0, 0, 0, NULL, NULL, false);
INSERT INTO public.pipeline_runs VALUES (13, 'run', 'packed', 'openai:sim', 'host', 1, NULL, '2025-01-15 23:40:22.276986+00', '2025-01-15 23:40:22.421883+00', '2025-01-15 23:40:22.421883+00', 'batches_pending', 0, 0, 0, 0, 0, 0, 0, NULL, NULL, false);


INSERT INTO public.pipeline_schema_version VALUES ('0013');


INSERT INTO public.pipeline_tasks VALUES (1, 'cases', '1b0cc5c8aaf29e8f', '292aa56853d02fb202344ddf2e8d7a39', '', 'succeeded', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 23:40:17.965261+00', 0, 20);
INSERT INTO public.pipeline_tasks VALUES (2, 'cases', '1b0cc5c8aaf29e8f', '172d0760f92aa3affe7029a564dd978f', '', 'succeeded', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 23:40:17.965261+00', 0, 20);
INSERT INTO public.pipeline_tasks VALUES (3, 'cases', '1b0cc5c8aaf29e8f', 'adc8cfa6c1acd5b0a376e75cff6e3ad2', '', 'succeeded', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 23:40:17.965261+00', 0, 20);
INSERT INTO public.pipeline_tasks VALUES (4, 'cases', '1b0cc5c8aaf29e8f', '58c9dd25ccfed05cc8782ef431edfa30', '', 'succeeded', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 23:40:17.965261+00', 0, 20);
INSERT INTO public.pipeline_tasks VALUES (5, 'cases', '1b0cc5c8aaf29e8f', 'b002e87b2a95ac934888c1dc7692c29e', '', 'succeeded', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 23:40:17.965261+00', 0, 16);
INSERT INTO public.pipeline_tasks VALUES (6, 'cases', '1b0cc5c8aaf29e8f', '6a1e359c80cc226264eb93ba3f9d1fd8', '', 'succeeded', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 23:40:17.965261+00', 0, 16);
INSERT INTO public.pipeline_tasks VALUES (7, 'cases', '1b0cc5c8aaf29e8f', '0fff61890ace9f9196f1108b56bd9d2b', '', 'succeeded', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 23:40:17.965261+00', 0, 16);
INSERT INTO public.pipeline_tasks VALUES (8, 'cases', '1b0cc5c8aaf29e8f', 'ab05810be60045186bd558a5ce698aab', '', 'succeeded', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 23:40:17.965261+00', 0, 16);
INSERT INTO public.pipeline_tasks VALUES (9, 'cases', '1b0cc5c8aaf29e8f', 'b48c09707503987e2fda149b5b3e64a3', '', 'succeeded', 1, 1, 1, 1, 0, 0, 1, NULL, NULL, '2025-01-15 23:40:17.965261+00', 0, 33);
INSERT INTO public.pipeline_tasks VALUES (12, 'cases.naming', '53ca25f6827b8240', '37821664eb8335a87b2f7b0262b45b79', '', 'succeeded', 1, 1, 1, 1, 0, 0, 3, NULL, NULL, '2025-01-15 23:40:18.441018+00', 0, 72);
INSERT INTO public.pipeline_tasks VALUES (13, 'cases', '1b0cc5c8aaf29e8f', '172d0760f92aa3affe7029a564dd978f', 'c1', 'succeeded', 1, 1, 1, 0, 0, 0, NULL, NULL, NULL, '2025-01-15 23:40:19.149536+00', 0, 20);
INSERT INTO public.pipeline_tasks VALUES (14, 'cases.naming', '53ca25f6827b8240', 'f2eda3be9d6ffe3d98fccac3c9f38439', '', 'succeeded', 1, 1, 1, 1, 0, 0, 5, NULL, NULL, '2025-01-15 23:40:19.63814+00', 0, 38);
INSERT INTO public.pipeline_tasks VALUES (15, 'framed', '1b0cc5c8aaf29e8f', '37cd1becd24a8e4d4d72c5e0b5ba6d1c', '', 'succeeded', 1, 1, 1, 1, 0, 0, 6, NULL, NULL, '2025-01-15 23:40:19.950326+00', 0, 20);
INSERT INTO public.pipeline_tasks VALUES (16, 'framed', '1b0cc5c8aaf29e8f', '116ec24c6be4d9972ad0fec3e322bd9e', '', 'succeeded', 1, 1, 1, 1, 0, 0, 6, NULL, NULL, '2025-01-15 23:40:19.950326+00', 0, 20);
INSERT INTO public.pipeline_tasks VALUES (17, 'feedback', '3842a884ef6b5f1d', 'cca31fbf26b100a0bdcd28be09d080a2', '', 'succeeded', 1, 1, 1, 1, 0, 0, 7, NULL, NULL, '2025-01-15 23:40:20.272299+00', 0, 17);
INSERT INTO public.pipeline_tasks VALUES (18, 'feedback', '3842a884ef6b5f1d', '1a69c7db99f3a5b48390d188c5cf6e02', '', 'succeeded', 1, 1, 1, 1, 0, 0, 7, NULL, NULL, '2025-01-15 23:40:20.272299+00', 0, 19);
INSERT INTO public.pipeline_tasks VALUES (19, 'feedback', '3842a884ef6b5f1d', 'df771aa9da409c8004fd944d282f5788', '', 'succeeded', 1, 1, 1, 1, 0, 0, 7, NULL, NULL, '2025-01-15 23:40:20.272299+00', 0, 11);
INSERT INTO public.pipeline_tasks VALUES (23, 'feedback', '3842a884ef6b5f1d', '963dc87a32a0a10b7887038dc0d51ff2', '', 'succeeded', 1, 1, 1, 1, 0, 0, 7, NULL, NULL, '2025-01-15 23:40:20.272299+00', 0, 19);
INSERT INTO public.pipeline_tasks VALUES (20, 'feedback', '3842a884ef6b5f1d', '4f8d0019b7438463bf07724b3b1facfa', '', 'failed', 1, 1, 1, 1, 0, 0, 7, NULL, NULL, '2025-01-15 23:40:20.272299+00', 0, 13);
INSERT INTO public.pipeline_tasks VALUES (21, 'feedback', '3842a884ef6b5f1d', '497486abbe794f6217b484e9a4550875', '', 'failed', 1, 1, 1, 1, 0, 0, 7, NULL, NULL, '2025-01-15 23:40:20.272299+00', 0, 12);
INSERT INTO public.pipeline_tasks VALUES (22, 'feedback', '3842a884ef6b5f1d', '609208b872dc1b080b584518e00e80fb', '', 'failed', 1, 1, 1, 1, 0, 0, 7, NULL, NULL, '2025-01-15 23:40:20.272299+00', 0, 27);
INSERT INTO public.pipeline_tasks VALUES (24, 'feedback', '3842a884ef6b5f1d', '609208b872dc1b080b584518e00e80fb', 'resolved', 'succeeded', 1, 1, 1, 0, 0, 0, NULL, NULL, NULL, '2025-01-15 23:40:20.572778+00', 0, 27);
INSERT INTO public.pipeline_tasks VALUES (25, 'news', '50ae977110e5b9f9', '1d23c924ed60b04139ee55576af713c0', '', 'succeeded', 1, 1, 1, 1, 0, 0, 8, NULL, NULL, '2025-01-15 23:40:20.737411+00', 0, 46);
INSERT INTO public.pipeline_tasks VALUES (26, 'news', '50ae977110e5b9f9', '12d359c2c0f9b59f7b526fedb858e23d', '', 'succeeded', 1, 1, 1, 1, 0, 0, 8, NULL, NULL, '2025-01-15 23:40:20.737411+00', 0, 17);
INSERT INTO public.pipeline_tasks VALUES (27, 'notes', '180b252772114993', 'fcb84bfb018c98da2771c3971adcbdc1', '', 'succeeded', 1, 1, 1, 1, 0, 0, 9, NULL, NULL, '2025-01-15 23:40:21.040245+00', 0, 13);
INSERT INTO public.pipeline_tasks VALUES (28, 'notes', '180b252772114993', '10c2add3068c730d0f52553816e9a2b5', '', 'succeeded', 1, 1, 1, 1, 0, 0, 9, NULL, NULL, '2025-01-15 23:40:21.040245+00', 0, 251);
INSERT INTO public.pipeline_tasks VALUES (29, 'thanks', '8f84cbd27d21b63d', '49915e0d7d4b402e3017d010bc1c0e83', 't1', 'succeeded', 1, 1, 1, 1, 0, 0, 10, NULL, NULL, '2025-01-15 23:40:21.362054+00', 0, 3);
INSERT INTO public.pipeline_tasks VALUES (30, 'reviews', '180b252772114993', 'e53e543e00cc9bfc013d8adb1c033b26', '', 'succeeded', 1, 1, 1, 1, 0, 0, 11, NULL, NULL, '2025-01-15 23:40:21.695006+00', 0, 10);
INSERT INTO public.pipeline_tasks VALUES (31, 'reviews', '180b252772114993', 'd8337c4cee60632c62327f2f27ff83f6', '', 'succeeded', 1, 1, 1, 1, 0, 0, 11, NULL, NULL, '2025-01-15 23:40:21.695006+00', 0, 10);
INSERT INTO public.pipeline_tasks VALUES (32, 'batched', '180b252772114993', '7c3f1911b3aca20ab3d8ba4c0073cf96', '', 'batched', 1, 1, 1, 1, 0, 0, NULL, 1, NULL, '2025-01-15 23:40:21.954166+00', 0, 15);
INSERT INTO public.pipeline_tasks VALUES (33, 'batched', '180b252772114993', '4787b9daf85a9f38d397c9a56ffee225', '', 'batched', 1, 1, 1, 1, 0, 0, NULL, 1, NULL, '2025-01-15 23:40:21.954166+00', 0, 15);
INSERT INTO public.pipeline_tasks VALUES (34, 'batched', '180b252772114993', '09d8b01ad2ea1ffc1a7d11d01a8b3085', '', 'batched', 1, 1, 1, 1, 0, 0, NULL, 1, NULL, '2025-01-15 23:40:21.954166+00', 0, 15);
INSERT INTO public.pipeline_tasks VALUES (35, 'packed', '1b0cc5c8aaf29e8f', 'baf1ded6a8768921c2fe6844e9a5bed1', '', 'batched', 1, 1, 1, 1, 0, 0, NULL, 2, NULL, '2025-01-15 23:40:22.248387+00', 0, 31);
INSERT INTO public.pipeline_tasks VALUES (36, 'packed', '1b0cc5c8aaf29e8f', '10c9ee735f0beb5230b93360cc18a93a', '', 'batched', 1, 1, 1, 1, 0, 0, NULL, 2, NULL, '2025-01-15 23:40:22.248387+00', 0, 31);
INSERT INTO public.pipeline_tasks VALUES (37, 'packed', '1b0cc5c8aaf29e8f', 'dc0c385618b8d3f6154ea8c33168dda8', '', 'batched', 1, 1, 1, 1, 0, 0, NULL, 2, NULL, '2025-01-15 23:40:22.248387+00', 0, 31);
INSERT INTO public.pipeline_tasks VALUES (38, 'packed', '1b0cc5c8aaf29e8f', '87b16f49f08d7708857e2a139e6f4df0', '', 'batched', 1, 1, 1, 1, 0, 0, NULL, 2, NULL, '2025-01-15 23:40:22.248387+00', 0, 31);


INSERT INTO public.pipeline_vectors VALUES (1, 'cases', 'issues', '\x8aae9525d0a830ae21a0142cb624fca2ae2fae9f3290f8a359ae91acb1913029fba8f22e47ae0ea9c12b6314d22f1024ac27242315a4962be52b73a9ca296726f1ac452408ac332c6e25402d5ab0411899a9bca6c42e01a40a26aeac85a62f2ce2adf22f8521baae6b297ea93d20e92af1ab912c4fa2bfafa12227ad40298825b1304d19a72ef02b452e27abe1ac7ba82a24282c35222a2995ab492c6ca5d4925ba81027ffa3a71d392b2aad4928452c7f2d1e93e9adaf21ae28f71022b134a6a1ad4e31b120f099152658a87faba029a2aa84a71a2bb3951c2c132ac6a994235227d5a5b5ac2eaca528a327df2c341e47a0082d0d287d953a251daf9b2082ac52309d22402c7eacf6291bb080245a2608ae9620c72b60b099aa6c2be0251b1f9927a4a5ba2869a8289fdaa522ac2d283d3075a6ae1f562b0398fca2312f3ea8939b28a410a91c2dda2a7327042c28a92f2f04acca306294b32b99271c2acd22a99d322d362d2d2f9bacb12c47a8e79765a49ead65aeedab9eadaeab09ac9f2e89aa161f14a8499b4eac202dacaa07a9a1ad19a87628c0a0e32cf829432e8e9dcea5652fd425bab0132a092d80ac46a89ca629aa312c46a15ba8769d47adff2ae02c5a2ca1aa30a5cb2e14ae1225f62dfa29b79d16a9eea844a808b0029f26a8a52be822dc2570aec320e3a68ca41fa773aae42970affb20d81b87aa12a7b82f');
INSERT INTO public.pipeline_vectors VALUES (2, 'cases', 'issues', '\x1faaf6258cace7a7f8181d2aef99beafa52e8125801d99aa7eacd623d9abcda48ea60d2d5eb0f8a2752ab32d032aaa253725a51723a9dc2eae280daabc1bbc27a1a3daa03f271323a128832ed6b0042d9dad83a9e72fe8a41227f7250b29052fc1adfa2ce0acdba315a31323102fab28ffa4f72eaca9ffade49dffac652939a9392efe2a74241c2f6628352218b187a643a80a2ceb2663af2aa8012930238ea527a1c92a22a9b723bd2e38af04274725192f3ca94999ed298b1c9e245ead8ca5ecac2f309cab862f1f2b771f1fa4761f0719a1a59a222328622b42ac83a8bb2c3b2cb81837b049ac3b2c952cb2300229b228e7296394762ac2aa5a1b60a77bad5d2c4c2d842b41b08d2c00ae0328f72a29b04689662871b1efa9892fd620c5a9241f8dadef19dba501a925acd8ad7b29432653a642aa8f2dc5a87426f7293caa152a9e245aa84a2d7130bf25e52a5eac6b210a28932c2fafae26fd289922972708a95f1e1b2804a399ad472d23aceca93f2affacdcab8b1917aaf5a959a98a2c95a8f3ab6220fe2ae4abe92c8fac94ab6c92679fa4251d28032cdda08630fea483a84b2a9898e8b08e2228309dac269ddda08824042dab2772aab4a961a087aac525ba2d42a5b027521fd2a6649fe515ae200a1f481e6b20fbac74af8225f7a3b9a58c2db324c6a9e3a3faa57526b3274dafaa2593a8cdadfb2e261b96ac2530');
INSERT INTO public.pipeline_vectors VALUES (3, 'cases', 'issues', '\xe0adaea428a5d8ace6a4d32f1a1dcea6ff2ee42c88a9d5a39face4a5bbaa66a1eda134282ab09da22a2c4f8dbe2c27292c08262870aaff2c192cefabc02aad278aa9b7a8de265b9c1ba3972d6ab15b2410ac032004308524ba282f9cbb266b2eb8afca2b52a60915979a9ca1282e5f2c7da5462d13a9b1acf92d1228bf2b34a5272fbc21c924d12c542fb1281faf121b31a8bd2a86a5daa87ea88629549fe5aabe20059886aced2a6b2e00ac342c5627f12ca5a680a51b28c122cf1fcbac1aa969ad1130c618492a272d1212eda44e29022869ab77a97d24c32a691d03ad522b8a280828caad70ad6d2a542c1a304aa34fa94d2b26274c2bc727d7ae7ba30ab0b8303125212ef2acbb297ead949c691dc5b0baa8ab2638b0d0a1aa2d512650a29225f0a919280ca02cad73ac4da8f52ea72c18a32ba9f22c42a511a9122ec614a12833265eaedc2c1e2f70a9d22d4eab4a2b3b17d02c4928032ae52ba62d762db3a37529c62b212a63b0362cbdac4a9cbfaac2aedda6b32b3caf61ac2da9b62094b0d22485a608242babd42b52ad52ac7ea94727d0287b2bb02e1b8fdd2e75aa12a2f72de02704aec31f4a2f51ae7b2044209da54b2c392cc4a8c69c31284c23e52c052d92a84b227829aba94aaa0da8ba21a62728a6cd048e1cc4b06c9dfeac69261b2d99264fabd7a7c6282c9ed0a28dab0ca03099df288828ef22f8ada730');
INSERT INTO public.pipeline_vectors VALUES (4, 'cases', 'issues', '\xf2aaac1fe4a982ac8ea3e7289f2405aaf32ee92ca1a83699c6ae04aa35ad6c0b369876a4ffb080a9ef2963284a2ea128bd2cd328c9a91330cf255ba073294620b79d77207aa87da81ba4582e8cb0162cb9adfaa8852fcc299522d227192d7d2c40af572dceab9da40b271aa9182c692cb827812ad7aa4aacdda8eda80b25e49e422e3e27771f0d20702fa4a520b0a82607219a2fb42760acdcab6022b9a789add3a2d8a888a9b81ff22ecaac3a2de61b2930541c12acea2bdd2b7a217bad589e8cae662ea1aaaa2b5b2e3429c8a95024a62830a9d11d0d9d072cdaaa57aafe2c452d1c2c88b036ab2e2b152dfb30de9a371dbc29139f832bb5a8b8a509aa9fad0e2c192c0930b6ad0725f1af9e2a72281cb03f28de26aeaf34af642e351610a5a428e0ae5229ad9851adcaa5aea4bd2c872ccfa2d3a7342c28a44d22153053a3212829a2b71f382de02f601de02417a9032f59988b30bfa7fa226c2c8c2cfb2c3b29fd2a7c2c6f2b8ead972e84a36829dd26e8a5c3abd7a67aaa23abc9a93d2b84ab1d1e75ac5b28afa15e29652001a16baa6ca67426362def26a1249d2ec4ae06241b2d6d267faee726462e4baf5a24ab275eaa3e2eec2a72acb6a75e9d4ba86224152b129d49a887953ca938a664a52a9c6a28739fce2b6aaa2ab03ea1f9aabf241a2ce92c15a88d200528001824a0aea92fa600a8f6a766269aa396abb830');
INSERT INTO public.pipeline_vectors VALUES (5, 'cases', 'issues', '\x33aca4a4f9a082a88c99ba2d1420ceacce2da13004239ea98aac39a3d9ad9e25e3255b2b2cb2eba8192d13255e30152a3a20662a90a6b628b6229eadcd29f32c15a971a803a144137a273e313bb198a300a98c1bc42dd1a6bba401a12626eb2e09af4b2f78ad4820cb2aeba9dd1e7e2561a18b2c25a063aaf12704a6802cd9a3fe2d122b092c1c2fda2dc3ac35ae641e20a81f2f0d2796a86dac09240caaf0a02424372c96a47e2f8e2c7dac2d2c2424a22c342553a3b628fc226aa5afad81a23bac3230c2a7b02d592fc99c9aa9852e79241ba64ba46f18c82a6ca3f9af342db22ad327dbac84a9791d0126d22ea9a36a274e2661a90e17dbac2aa74ba1f1ab1d3136251f2f11ac7d26a0adba2cfba601b0c42dc02919b102260e30f427511edf9859adcb2535a961add0ac1ca8b529132e28241eaa122b8827a3ac24305eae6f20d9a105a9902e532dc823972a3fa8e02c36a4bd2c41ab1d28822d782c8b2d2c281429752a7827e7ace02d44aa2aa2c62c2ba86c9da589b8aadda935aa252897ad609c38a0922c0b9bc4274bad5ca939ac32211f25af2a872aae23122ea5ad1616ef1dc4239baf1027282b41a96f27029071ab382e902b36a929a9ffaa3d2bc62e15281fae9829df2500aa60a7b123b723742ba80d2221e7a672afaea9f1a8b99f4e2b029839aa5ba8cb1f4a2621a250acbfa8e0acbba98128100ddda9942c');
INSERT INTO public.pipeline_vectors VALUES (7, 'cases', 'issues', '\x42b0182fec2a1028479e91ab5a2bd22a7b22149cc79e5b2f0c2cb8212f2ef42a25a5baa4512c81a32ca7f6aadeac349fc2acdfaf2ba27aac9026d3a97b2bea1cc4a6c2aea2a68c2934afa4293f2765ae9d2ce42ceb2e6ea3e13051a88ca7ce2ac22dada4fe2e02adc52cb310c928eaa7eda366a423a2192b10a9bea8b028b22be5ab7ba78a24c23081af3628e6b1e2a3c4a73d280a9efda143a845a8c928faadb0a30ba266ad2426afa80230d6aa02311f12ebac9f2d922fd3296bae0d2e85a9062aa4a9641a4e28aa2bee2a8b1d8a0f6c29e8a15297e39cb71bf7a8c3a760a9c52d0cae80ae042c6cafabac1f1eefa128141badd7a3deac261653a969288e241bab5827d92a279d822673252c28752d7da9bb9cfd9d9faf24297ba950a43325eaa747abdea55dac56242c30423033213e981192a6abf62a2a25662cb6af45a9c821af21bfa62229a52952a6e6a5a32420ac86941325dd9822af32a4f426b528d0302427baacb92158a968300a8a4094eda55a283fa568a8a7ac4127b1a77aa7852b5e2d5fac6d2e6c26782950adc1946526bb28bead0f2009a80b269ca9d3ab57aaffa4a0301ca146a4d8aeb52c4daab728902256ab5d2c422a912acf2a0629b42789b08926162e18ab4eac812b86aa27a7a82ac39dee2c392179a899a5df29c8ac39a9d0ac7228b096ad2866ad2f2addaf10a52e2b931cc6b228a043aeab26');
INSERT INTO public.pipeline_vectors VALUES (8, 'cases', 'issues', '\x6dadbb2e642a15aa562a72a9812604276e2902999dac8e222d28dfa6e32a4f2c4bacd99f7a2decadebabfcabe4ac93a95aae32ae3f9417adb9a5052aaf2bf72a7ba706ae4c2180a7f9ac002d2028ecac022de02db1304ba4d02e6fa9b2298c25972cd422e62a7cacf72ba7269428c0acbfa2dca5a0a0992152a770a53d22332a76acbca55b2a1a2eadab0a2537b013a802a430275d23a0244f9355ad60260eaaa5a69ea9d9ace2258729cf2c46b0113365a94baae02a592c121e05abcf2d8ea9462869a9ba2c4524192710a5d6aa1c2c452863281a0e1693fba9b8a9bba6a6a3592cfbaddbac552bd0aea5ab2324d024bc26acac512040ae9b284ba53422182374abf82f772776207c2afda0601f9a2769acb79a1ea5d8ade528e3a40028222d37acfeacf5ac54a701ace4316a2f6a29de992c22801efd2c282b502f4db008a907a92c2cb61923226817f3a9df96612d14abdc26869f022cc1ab8d9e0426ac9f682f7caa04a90ca60327e02f322547214fad702c341919a879ae1b2a05a7fd2ad1a7822427b02a2d2e2c3224a7afcda2141df42607b0b0a5b029b797902224a98da32bab532fa0a9bc1b6bafb9268e2bd025e82b67ac90a0462c03290b2f99aa059952b162ac082bbba579a32da3f0a17eac02a3ac24362d5126c3addda94e2009a2782743ab85220129382d19af0e2f39ae2ba9c42847acf1b1b4ac74aa50a0');
INSERT INTO public.pipeline_vectors VALUES (9, 'cases', 'issues', '\x57aa312e1d1b9da6b52b14ab9da2032c2d269b2735a48c2b80293596b8225a2d15acbcab10268fae9a221f2804aa412ad5aa01ae1d2409b027a79021972a5f2724ac98aa96a523a098ab4c2df01dc2aa9d2e982e193097a5b73159a8eea17da0b82fc7ac672e90a856305e290f2a7fa59d24f1a5ff285e3097ad1fa50c22d52814aa65a64f2b7c2ec9ac3c9ebcaf44289ca567280b29cb9982ab4521e72693af83a728a22eac52286fa1822e02a7ff306d22a0aa9b2c3d29c12310ad912c2cab459cb3acab2df12c33292126a7adc7a933a10f28c5a9252d26a668a3aca15b28862f19aeceaa5b2c6bafb6a9042801a8b52a6cad5da809992514a4a90d25e529f4a9fb264c2c84284f2c8e96aba8962c96a900ab89a59fad21245229152a152361ae3fabf9a8aaa8c8a38c30b12847a678ab5d2cfbaca927d82a5f2d45b002b02ea9682c50a9cc291b2c76a5c3a9ff2064aaf025bc943b2fddac3026272de1292a3076a680ab1020f42603311e9b5c23682a152ec59ed6a705a8e72a44a95d2ba2a819292eabf92d4521af28e2ac57a5772408a919ac17a78e2602a8bd29adaaada66728332d632259a6c9adf72a5b9d00a6ab26e5acc993691dec8b162b31ac9b2b4eb36aa17c256b9d0bace22b52a91e99e4a80f215c28662df6ac63287c2e27a044a8bca83ca765a48b2a2db0412da6ae42a2cd2812a96ab104a7e4ad412a');
INSERT INTO public.pipeline_vectors VALUES (10, 'cases', 'issues', '\x3aac53251c2977979b2667a8dc29282683a319215f92182be52c9f262d2fc82736a96e2c332eafaf63ac96a87cac2d9eeaade3afad292aad67a3b6a45d2f7192dfab00af4cacd0a2b4b0692d261ca3ab482acf2da930b42ae53072a53b231ba24530a119012df5ac672cc4a5192bb4a9092979a4f224882a04afdb9f0d27362491a9809ca029f32d59af462ab1b17fad1bab1928a89ed728d7a8d1ad3d29f3aa889f4b2991aacd2cbd21e52e99aa2e2ffda80baaa52c0e2e452601abdf2cc9a88c2cf7aa4b2c4823092901242ea3d72bb226182310a5a799d1a17aa9eaa4a0a53f2caaae8dac6b2dfbb07da9b9aa37a99c29eeab8eac63a7242a6daa9c28bc2892afb72bb12d16297e2b18232428592de4ac3fae6224eeb0662b06974da7c99cb6a8f0a899aa5fac47a61d30cd2fdea788a62c280928fa2da6288e2f10afb0a948209a2cd7a8c922deaa77a9eda6c527d4ab9a2b1da5bd2d81a8c70f602a89a67c2ea4a7d515808bc6a6722f5ca0fba305ab22280ba64c0d2eae992a15aba52c329c782aeaaee22c1721e7a638add027c01f2227f3a8c1aaac2cbd0d972cdea9751efaa7a02c8c2909a064adc62519295d94262839af07a6729e7520d51629a9212ccab0b7aa1b2cde2714ac252848242ea8daaa7caa1d2de629cca427a6742989a40898d71bbb248426fb2dadaeb53069aa061867253da660b0ab1906ac1ea5');


INSERT INTO public.pipeline_versions VALUES ('cases', '1b0cc5c8aaf29e8f', '{"additionalProperties":false,"properties":{"issues":{"items":{"type":"string"},"title":"Issues","type":"array"},"names":{"items":{"type":"string"},"title":"Names","type":"array"}},"required":["issues","names"],"title":"Case","type":"object"}', '', '2025-01-15 23:40:17.926726+00', '1b0cc5c8aaf29e8f');
INSERT INTO public.pipeline_versions VALUES ('cases.naming', '53ca25f6827b8240', '{"properties":{"name":{"maxLength":80,"minLength":1,"title":"Name","type":"string"}},"required":["name"],"title":"ThemeName","type":"object"}', 'The document lists values that form one theme. Name the theme in two to five words, in the language of most of the values. Say what they have in common, and add nothing.', '2025-01-15 23:40:18.441018+00', '53ca25f6827b8240');
INSERT INTO public.pipeline_versions VALUES ('framed', '1b0cc5c8aaf29e8f', '{"additionalProperties":false,"properties":{"issues":{"items":{"type":"string"},"title":"Issues","type":"array"},"names":{"items":{"type":"string"},"title":"Names","type":"array"}},"required":["issues","names"],"title":"Case","type":"object"}', '', '2025-01-15 23:40:19.91427+00', '1b0cc5c8aaf29e8f');
INSERT INTO public.pipeline_versions VALUES ('feedback', '3842a884ef6b5f1d', '{"additionalProperties":false,"properties":{"sentiment":{"enum":["positive","neutral","negative"],"title":"Sentiment","type":"string"},"key_issues":{"description":"The problems raised, in the customer''s language","items":{"type":"string"},"title":"Key Issues","type":"array"},"product":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null,"description":"The product, if the customer names one","title":"Product"},"customer_priority":{"anyOf":[{"enum":["low","medium","high"],"type":"string"},{"type":"null"}],"default":null,"title":"Customer Priority"},"requires_followup":{"description":"Whether someone should contact the customer","title":"Requires Followup","type":"boolean"}},"required":["sentiment","key_issues","requires_followup"],"title":"Feedback","type":"object"}', 'Read the customer''s feedback, in English or Chinese, and say whether the customer is satisfied (positive) or dissatisfied (negative). Use neutral when there is no opinion, or no side prevails. List the problems in the customer''s own words. Priority is high when money, safety or keeping the customer is at stake.', '2025-01-15 23:40:20.23635+00', '3842a884ef6b5f1d');
INSERT INTO public.pipeline_versions VALUES ('news', '50ae977110e5b9f9', '{"additionalProperties":false,"properties":{"entities":{"items":{"$ref":"#/$defs/Entity"},"title":"Entities","type":"array"},"summary":{"description":"One short sentence, in the text''s language","title":"Summary","type":"string"},"language":{"title":"Language","type":"string"}},"required":["entities","summary","language"],"title":"News","type":"object","$defs":{"Entity":{"additionalProperties":false,"properties":{"name":{"description":"Exactly as the text writes it","title":"Name","type":"string"},"type":{"enum":["person","organization","location","product","other"],"title":"Type","type":"string"},"aliases":{"default":[],"description":"Its other names in the text","items":{"type":"string"},"title":"Aliases","type":"array"},"mentions":{"title":"Mentions","type":"integer"}},"required":["name","type","mentions"],"title":"Entity","type":"object"}}}', 'Find the proper names in a news text: the names of people, organizations, places and products. Copy each name once, exactly as written, without titles. Many texts have one name or none. Then summarise the text.', '2025-01-15 23:40:20.701704+00', '087c0615a6f7efc0');
INSERT INTO public.pipeline_versions VALUES ('notes', '180b252772114993', '{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}', '', '2025-01-15 23:40:21.006363+00', '180b252772114993');
INSERT INTO public.pipeline_versions VALUES ('thanks', '8f84cbd27d21b63d', '{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}', '', '2025-01-15 23:40:21.33012+00', '8f84cbd27d21b63d');
INSERT INTO public.pipeline_versions VALUES ('reviews', '180b252772114993', '{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}', '', '2025-01-15 23:40:21.665681+00', '180b252772114993');
INSERT INTO public.pipeline_versions VALUES ('batched', '180b252772114993', '{"additionalProperties":false,"properties":{"said":{"title":"Said","type":"string"},"length":{"title":"Length","type":"integer"},"share":{"title":"Share","type":"number"},"day":{"format":"date","title":"Day","type":"string"}},"required":["said","length","share","day"],"title":"Note","type":"object"}', '', '2025-01-15 23:40:21.924709+00', '180b252772114993');
INSERT INTO public.pipeline_versions VALUES ('packed', '1b0cc5c8aaf29e8f', '{"additionalProperties":false,"properties":{"issues":{"items":{"type":"string"},"title":"Issues","type":"array"},"names":{"items":{"type":"string"},"title":"Names","type":"array"}},"required":["issues","names"],"title":"Case","type":"object"}', '', '2025-01-15 23:40:22.217532+00', '1b0cc5c8aaf29e8f');


SELECT pg_catalog.setval('public.pipeline_attempts_id_seq', 38, true);


SELECT pg_catalog.setval('public.pipeline_batches_id_seq', 2, true);


SELECT pg_catalog.setval('public.pipeline_failures_id_seq', 3, true);


SELECT pg_catalog.setval('public.pipeline_group_values_id_seq', 15, true);


SELECT pg_catalog.setval('public.pipeline_groups_id_seq', 6, true);


SELECT pg_catalog.setval('public.pipeline_redos_id_seq', 1, false);


SELECT pg_catalog.setval('public.pipeline_results_id_seq', 28, true);


SELECT pg_catalog.setval('public.pipeline_runs_id_seq', 13, true);


SELECT pg_catalog.setval('public.pipeline_tasks_id_seq', 38, true);


ALTER TABLE ONLY public.pipeline_attempts
    ADD CONSTRAINT pipeline_attempts_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.pipeline_barred
    ADD CONSTRAINT pipeline_barred_pkey PRIMARY KEY (job, id_hash);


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


ALTER TABLE ONLY public.pipeline_group_values
    ADD CONSTRAINT pipeline_group_values_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.pipeline_groupings
    ADD CONSTRAINT pipeline_groupings_pkey PRIMARY KEY (job, field);


ALTER TABLE ONLY public.pipeline_groups
    ADD CONSTRAINT pipeline_groups_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.pipeline_jobs
    ADD CONSTRAINT pipeline_jobs_pkey PRIMARY KEY (name);


ALTER TABLE ONLY public.pipeline_labels
    ADD CONSTRAINT pipeline_labels_pkey PRIMARY KEY (job, document_id);


ALTER TABLE ONLY public.pipeline_masks
    ADD CONSTRAINT pipeline_masks_pkey PRIMARY KEY (job);


ALTER TABLE ONLY public.pipeline_packs
    ADD CONSTRAINT pipeline_packs_pkey PRIMARY KEY (batch_id, number);


ALTER TABLE ONLY public.pipeline_quota_shares
    ADD CONSTRAINT pipeline_quota_shares_pkey PRIMARY KEY (quota, run_id);


ALTER TABLE ONLY public.pipeline_records
    ADD CONSTRAINT pipeline_records_pkey PRIMARY KEY (job, document_id);


ALTER TABLE ONLY public.pipeline_redos
    ADD CONSTRAINT pipeline_redos_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.pipeline_removals
    ADD CONSTRAINT pipeline_removals_pkey PRIMARY KEY (job, document_id);


ALTER TABLE ONLY public.pipeline_results
    ADD CONSTRAINT pipeline_results_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.pipeline_runs
    ADD CONSTRAINT pipeline_runs_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.pipeline_schema_version
    ADD CONSTRAINT pipeline_schema_version_pkc PRIMARY KEY (version_num);


ALTER TABLE ONLY public.pipeline_tasks
    ADD CONSTRAINT pipeline_tasks_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.pipeline_vectors
    ADD CONSTRAINT pipeline_vectors_pkey PRIMARY KEY (value_id);


ALTER TABLE ONLY public.pipeline_versions
    ADD CONSTRAINT pipeline_versions_pkey PRIMARY KEY (job, version);


CREATE INDEX pipeline_attempts_task ON public.pipeline_attempts USING btree (task_id);


CREATE INDEX pipeline_documents_resolved ON public.pipeline_documents USING btree (job, id) WHERE resolved;


CREATE INDEX pipeline_documents_task ON public.pipeline_documents USING btree (task_id);


CREATE UNIQUE INDEX pipeline_failures_round ON public.pipeline_failures USING btree (task_id, round);


CREATE UNIQUE INDEX pipeline_group_values_key ON public.pipeline_group_values USING btree (job, field, value, type);


CREATE INDEX pipeline_groups_field ON public.pipeline_groups USING btree (job, field);


CREATE UNIQUE INDEX pipeline_records_seq ON public.pipeline_records USING btree (job, seq);


CREATE UNIQUE INDEX pipeline_removals_seq ON public.pipeline_removals USING btree (job, seq);


CREATE UNIQUE INDEX pipeline_results_round ON public.pipeline_results USING btree (task_id, round);


CREATE INDEX pipeline_runs_alive ON public.pipeline_runs USING btree (alive_until);


CREATE INDEX pipeline_tasks_batched ON public.pipeline_tasks USING btree (batch_id, id) WHERE (state = 'batched'::text);


CREATE INDEX pipeline_tasks_failed ON public.pipeline_tasks USING btree (job, id) WHERE (state = 'failed'::text);


CREATE UNIQUE INDEX pipeline_tasks_key ON public.pipeline_tasks USING btree (job, text_hash, owner, job_version);


CREATE INDEX pipeline_tasks_queued ON public.pipeline_tasks USING btree (job, job_version, priority, id) WHERE (state = 'queued'::text);


CREATE INDEX pipeline_tasks_running ON public.pipeline_tasks USING btree (job, job_version) WHERE (state = 'running'::text);


