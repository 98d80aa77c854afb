/* Description: one row for each loan. */
SELECT raw_loans.*, DATE_ADD(DATE(lent_at), INTERVAL {{ var('loan_days') }} DAY) AS due
FROM {{ source('desk', 'raw_loans') }}
