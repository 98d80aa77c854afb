SELECT {{ fill(ref('raw_books'), ['id', 'title', 'genre', 'shelf', 'added', 'isbn']) }}
FROM {{ ref('raw_books') }}
