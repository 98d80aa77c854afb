{{ config(alias='shelved', cluster_by='genre') }}
WITH counted AS (SELECT book_id, COUNT(*) AS lent FROM {{ ref('open_loans') }} GROUP BY 1)
SELECT {{ fill(ref('stg_books'), ['id', 'title', 'genre', 'shelf', 'isbn', 'author']) }}, IFNULL(lent, 0) AS lent
FROM {{ ref('stg_books') }} b LEFT JOIN counted ON book_id = b.id
