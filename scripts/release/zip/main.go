// Zip writes what a folder holds to standard output, as a zip archive. Many systems have no zip program.
package main

import (
	"archive/zip"
	"errors"
	"log"
	"os"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: zip FOLDER >ARCHIVE")
	}
	archive := zip.NewWriter(os.Stdout)
	if err := errors.Join(archive.AddFS(os.DirFS(os.Args[1])), archive.Close()); err != nil {
		log.Fatal(err)
	}
}
