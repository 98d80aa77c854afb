SELECT reader FROM {{ ref('fees') }} f WHERE f.fees < 0
