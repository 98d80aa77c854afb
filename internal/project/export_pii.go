package project

// ExportedPII names the columns of an exported table that the source tags pii.
func (p *Project) ExportedPII(s Source, e DirectExport) []string { return p.piiOf(s, e.Table.Table) }
