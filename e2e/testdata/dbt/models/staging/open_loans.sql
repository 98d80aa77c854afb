{{ config(materialized='ephemeral') }}
SELECT * FROM {{ ref('stg_loans') }} WHERE NOT returned
