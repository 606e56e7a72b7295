package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/arbor-store/arbor/internal/manifest"
)

var manifestExtensions = []string{"yaml", "yml", "json"}

// readManifests reads files, folders and standard input, and reports the first fault of each file.
func (a *app) readManifests(sources []string, recursive bool) ([]*manifest.Document, error) {
	var documents []*manifest.Document
	var faults []error
	for _, source := range sources {
		files, err := a.filesIn(source, recursive)
		faults = append(faults, err)
		for _, file := range files {
			name, content, err := readFile(file)
			if err == nil {
				var read []*manifest.Document
				read, err = manifest.Read(name, content)
				documents = append(documents, read...)
			}
			faults = append(faults, err)
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, failf(exitInvalid, "there are no manifests in %s", strings.Join(sources, ", "))
	}
	return documents, nil
}

// filesIn lists a folder's manifests. Hidden entries belong to editors and version control.
func (a *app) filesIn(source string, recursive bool) (files []string, err error) {
	if info, err := os.Stat(source); source == "-" || err != nil || !info.IsDir() {
		return []string{source}, nil
	}
	err = fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		path, hidden := filepath.Join(source, name), strings.HasPrefix(entry.Name(), ".")
		switch extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(name), ".")); {
		case entry.IsDir() && hidden:
			return fs.SkipDir
		case entry.IsDir() && !recursive:
			a.log.linef("skipping the folder %s: -R would read it", path)
			return fs.SkipDir
		case !entry.IsDir() && !hidden && slices.Contains(manifestExtensions, extension):
			files = append(files, path)
		}
		return nil
	})
	return files, err
}

// readFile takes - for standard input.
func readFile(file string) (name string, content []byte, err error) {
	if file == "-" {
		content, err = io.ReadAll(os.Stdin)
		return "<stdin>", content, err
	}
	content, err = os.ReadFile(file)
	return file, content, err
}
