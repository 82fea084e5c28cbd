package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
)

// archive packs files in the format that the platform opens by itself, and adds that format's extension to path.
func archive(p platform, path string, files fs.FS) error {
	if p.os == "windows" {
		file, err := os.Create(path + ".zip")
		if err != nil {
			return err
		}
		packed := zip.NewWriter(file)
		return errors.Join(packed.AddFS(files), packed.Close(), file.Close())
	}
	file, err := os.Create(path + ".tar.gz")
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(file)
	packed := tar.NewWriter(compressed)
	return errors.Join(packed.AddFS(files), packed.Close(), compressed.Close(), file.Close())
}
