package mysql

import (
	"fmt"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"example.com/sluice/services/capture"
)

func cascadeWarning(name capture.TableName, keys []string) string {
	return fmt.Sprintf("the binary log omits the changes that foreign key %s makes to table %s; make those changes in the application, "+
		"or ask for a snapshot of the table after them", strings.Join(keys, " or "), name)
}

// readCascades returns, for each table, the foreign keys by which the server changes its rows.
func readCascades(c *conn) (map[string][]string, error) {
	query := `SELECT TABLE_NAME, CONSTRAINT_NAME, CONCAT('ON DELETE ', DELETE_RULE, ' ON UPDATE ', UPDATE_RULE)
		FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE CONSTRAINT_SCHEMA = DATABASE() ORDER BY 2`
	if c.mariaDB { // it hides that table's rows from a user who may only read
		query = `SELECT DISTINCT TABLE_NAME, CONSTRAINT_NAME, '' FROM information_schema.KEY_COLUMN_USAGE
			WHERE TABLE_SCHEMA = DATABASE() AND REFERENCED_TABLE_NAME IS NOT NULL ORDER BY 2`
	}
	rows, err := c.query(query)
	if err != nil {
		return nil, err
	}
	cascades := map[string][]string{}
	for _, row := range rows {
		name, key, rules := row[0], row[1], row[2]
		if c.mariaDB {
			if rules, err = printedRules(c, name, key); err != nil {
				return nil, err
			}
		}
		for _, rule := range []string{"ON DELETE CASCADE", "ON DELETE SET NULL", "ON UPDATE CASCADE", "ON UPDATE SET NULL"} {
			if strings.Contains(rules, rule) {
				cascades[name] = append(cascades[name], key+" ("+rule+")")
			}
		}
	}
	return cascades, nil
}

// printedRules returns what follows a foreign key's columns, on the line that SHOW CREATE TABLE gives to it.
func printedRules(c *conn, table, key string) (string, error) {
	rows, err := c.query("SET STATEMENT sql_quote_show_create = 1 FOR SHOW CREATE TABLE " + quote(table))
	if denied(err) || hasCode(err, protocol.ER_NO_SUCH_TABLE) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	_, rest, _ := strings.Cut(rows[0][1], "\n  CONSTRAINT "+quote(key)+" FOREIGN KEY ")
	line, _, _ := strings.Cut(rest, "\n")
	return line[strings.LastIndexByte(line, ')')+1:], nil
}
