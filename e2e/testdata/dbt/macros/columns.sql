{# Selects the wanted columns, with NULL for those that the table lacks. #}
{% macro fill(relation, wanted) %}
  {%- set have = adapter.get_columns_in_relation(relation) | map(attribute='name') | list -%}
  {%- for name in wanted %}
  {{ name if name in have else 'CAST(NULL AS STRING) AS ' ~ name }}{{ ',' if not loop.last }}
  {%- endfor %}
{% endmacro %}

{% macro values_of(relation, column) %}
  {% if not execute or flags.WHICH not in ('run', 'build') %}{{ return([]) }}{% endif %}
  {{ return(run_query('SELECT DISTINCT ' ~ column ~ ' FROM ' ~ relation ~ ' ORDER BY 1').columns[0].values()) }}
{% endmacro %}

{% test at_least(model, column_name, least) %}
SELECT * FROM {{ model }} WHERE {{ column_name }} < {{ least }}
{% endtest %}
