-- Two weeks of made-up support tickets, for PostgreSQL. The lids begin to leak in the second.
CREATE TABLE tickets (
    id integer PRIMARY KEY,
    customer text,
    product text,
    body text,
    opened date,
    updated_at timestamptz
);

INSERT INTO tickets
SELECT n, customer, product, format(body, customer, 'customer' || n || '@example.com'), day, day
FROM (
    SELECT row_number() OVER (ORDER BY week, copy, body) AS n, product, body,
           date '2026-03-02' + 7 * week + copy % 7 AS day,
           (ARRAY['Ada Quill', 'Tomas Reyl', '林知远'])[1 + copy % 3] AS customer
    FROM (VALUES
        ('kettle', 'The lid leaks. I am %s, at %s.', 1, 14),
        ('blender', '盖子漏水。我是%s，邮箱 %s。', 0, 9),
        ('kettle', 'It arrived late. I am %s, at %s.', 9, 4),
        ('headphones', '快递太慢。我是%s，邮箱 %s。', 14, 8),
        ('headphones', 'The battery dies in an hour. I am %s, at %s.', 12, 7),
        ('blender', 'The box was crushed. I am %s, at %s.', 8, 3)
    ) AS kinds (product, body, first_week, second_week),
    generate_series(0, 1) AS week,
    generate_series(1, CASE week WHEN 0 THEN first_week ELSE second_week END) AS copy
) AS made_up;
