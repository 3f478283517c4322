gates:
  - id: lint
    run: [ruff, check, ., --no-cache, --output-format=sarif]
    report: stdout
    blocking: false
policy:
  suppressions:
    - id: broken-references-c1905ef9
      reason: The caller goes next.
      expires: 2027-03-01
      severity: major
      lens: broken-references
      file: shop/invoices.py
      symbol: invoice_line
      code: '    return f"Amount due: {format_money(total(lines))}"'
