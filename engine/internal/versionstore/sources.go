package versionstore

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

const sourcesFile = "sources.json"

// Source is one file of a version, by its absolute path. The kernel file comes first.
type Source struct{ Path, Text string }

type sourcesJSON struct {
	Format int          `json:"format"`
	Files  []sourceJSON `json:"files"`
}

type sourceJSON struct {
	// Name is relative to the kernel file's folder, and empty for that file itself.
	Name rawText `json:"name"`
	Text rawText `json:"text"`
	// Checksum catches damage that leaves the JSON valid.
	Checksum string `json:"crc32"`
}

// rawText keeps bytes that are not UTF-8, which a JSON string would replace.
type rawText struct {
	UTF8   string `json:"utf8,omitempty"`
	Base64 []byte `json:"base64,omitempty"`
	// Gzip is for a library, which is large and mostly debug information.
	Gzip []byte `json:"gzip,omitempty"`
}

func rawTextOf(s string) rawText {
	if strings.Contains(s, "\x00") {
		var packed bytes.Buffer
		// The level is valid, and a buffer takes every write.
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		_, _ = io.WriteString(w, s)
		_ = w.Close()
		return rawText{Gzip: packed.Bytes()}
	}
	if utf8.ValidString(s) {
		return rawText{UTF8: s}
	}
	return rawText{Base64: []byte(s)}
}

func (t rawText) String() string {
	if r, err := gzip.NewReader(bytes.NewReader(t.Gzip)); err == nil {
		unpacked, _ := io.ReadAll(io.LimitReader(r, maxReadBytes)) // the checksum shows any damage
		return string(unpacked)
	}
	return t.UTF8 + string(t.Base64)
}

func checksum(name, text string) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(name+"\x00"+text)))
}

// PutSources writes the files of a claimed version.
func (s Store) PutSources(number int, sources []Source) error {
	stored := sourcesJSON{Format: format}
	for i, source := range sources {
		name, err := filepath.Rel(filepath.Dir(s.Path), source.Path)
		if i == 0 {
			name = ""
		} else if err != nil {
			name = source.Path // on another drive
		}
		name = filepath.ToSlash(name)
		stored.Files = append(stored.Files, sourceJSON{rawTextOf(name), rawTextOf(source.Text), checksum(name, source.Text)})
	}
	return s.write(number, sourcesFile, stored)
}

// HasSources reports whether a version's files are there, without reading them.
func (s Store) HasSources(number int) bool {
	_, err := os.Stat(filepath.Join(s.folder(number), sourcesFile))
	return err == nil
}

// Sources returns a version's files. There are none if the kernel file could not be read at the time.
func (s Store) Sources(number int) (sources []Source, err error) {
	var stored sourcesJSON
	if err := s.read(number, sourcesFile, &stored); err != nil {
		return nil, err
	}
	for i, file := range stored.Files {
		name, text := file.Name.String(), file.Text.String()
		if file.Checksum != checksum(name, text) {
			return nil, s.damaged(number, sourcesFile)
		}
		path := filepath.FromSlash(name)
		if i == 0 {
			path = s.Path
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(s.Path), path)
		}
		sources = append(sources, Source{path, text})
	}
	return sources, nil
}
