package persistence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	connectionString = regexp.MustCompile(`://|\b(host|dbname|user|password)=`)
	// splitPassword finds a URL whose password would be read, and then reported, as a host or a database's name.
	splitPassword = regexp.MustCompile(`^[^/]*//([^@/]*@[^?]*@|[^@/?]*/[^?]*@)`)
)

// checkSQLitePath refuses what was not meant as a file. It does not quote that, since it may hold a password.
func checkSQLitePath(path string) error {
	if connectionString.MatchString(path) || strings.HasSuffix(path, ":memory:") {
		return errors.New("the database must be the path of a SQLite file, or a URL that begins with postgres://")
	}
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the database's folder, %s, does not exist", filepath.Dir(path))
	}
	return nil
}

// findSQLite reports why there is no file at path.
func findSQLite(path string) error {
	err := checkSQLitePath(path)
	if err == nil {
		_, err = os.Stat(path)
	}
	return err
}
