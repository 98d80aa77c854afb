{{ config(materialized='incremental', unique_key='reader', full_refresh=false) }}
SELECT reader, SUM(fee) AS fees, MAX(lent_at) AS latest FROM {{ ref('stg_loans') }}
{% if is_incremental() %}
WHERE lent_at > (SELECT MAX(latest) FROM {{ this }})
{% endif %}
GROUP BY 1
