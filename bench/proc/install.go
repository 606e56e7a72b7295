package proc

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
)

// Install returns a folder in the cache that fill has filled. It does so once for each name and recipe.
func Install(cache, name, recipe string, fill func(dir string) error) (string, error) {
	dir, err := filepath.Abs(filepath.Join(cache, fmt.Sprintf("%s-%.4x", name, sha256.Sum256([]byte(recipe)))))
	if err != nil {
		return "", err
	}
	mark := filepath.Join(dir, "installed")
	if _, err := os.Stat(mark); err == nil {
		return dir, nil
	}
	log.Printf("installing %s into %s", name, dir)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("install %s: %w", name, err)
	}
	return dir, os.WriteFile(mark, nil, 0o600)
}

// InstallConda installs one version of a conda-forge package, and returns the folder of its programs.
func InstallConda(ctx context.Context, cache, name, version string) (string, error) {
	dir, err := Install(cache, name, version, func(dir string) error {
		_, err := Output(ctx, "", "micromamba", "create", "--yes", "--quiet", "--prefix", dir, "--channel", "conda-forge", name+"="+version)
		return err
	})
	return filepath.Join(dir, "bin"), err
}

// InstallFiles copies files into the cache and runs a command among them.
func InstallFiles(ctx context.Context, cache, name string, files fs.FS, program string, args ...string) (string, error) {
	var recipe []byte
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		recipe = append(recipe, content...)
		return err
	})
	if err != nil {
		return "", err
	}
	return Install(cache, name, string(recipe), func(dir string) error {
		if err := os.CopyFS(dir, files); err != nil {
			return err
		}
		_, err := Output(ctx, dir, program, args...)
		return err
	})
}
