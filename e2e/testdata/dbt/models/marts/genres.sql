SELECT reader,
{% for genre in values_of(ref('stg_books'), 'genre') %}
  COUNTIF(genre = '{{ genre }}') AS {{ genre }}{{ ',' if not loop.last }}
{% endfor %}
FROM {{ ref('open_loans') }} l JOIN {{ ref('stg_books') }} b ON b.id = l.book_id GROUP BY 1
