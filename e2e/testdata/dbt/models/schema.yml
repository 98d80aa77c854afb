version: 2
sources:
  - name: desk
    schema: "{{ target.schema }}"
    tables: [{name: raw_loans}]
models:
  - name: books
    description: "The shelves: see */ the plan."
    columns:
      - {name: id, description: The book's number, data_tests: [unique, not_null]}
      - name: genre
        data_tests: [{accepted_values: {arguments: {values: [novel, atlas]}, config: {severity: warn}}}]
      - {name: lent, data_tests: [{at_least: {arguments: {least: 0}}}]}
  - name: stg_loans
    columns:
      - {name: reader, meta: {pii: true}}
      - name: book_id
        data_tests: [{relationships: {arguments: {to: "ref('stg_books')", field: id}}}]
unit_tests:
  - name: adds_fees
    model: fees
    overrides: {macros: {is_incremental: false}}
    given:
      - {input: "ref('stg_loans')", rows: [{reader: a, fee: 1.5}, {reader: a, fee: 2}]}
    expect: {format: csv, rows: "reader,fees\na,3.5"}
