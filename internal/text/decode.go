package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// MaxFileBytes is the size limit of a file that people type.
const MaxFileBytes = 4 << 20

// ReadFile reads a file that a person typed, as [Decode] gives it.
func ReadFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	raw, err := io.ReadAll(io.LimitReader(f, MaxFileBytes+1))
	if err != nil {
		return "", err
	}
	s, err := Decode(raw)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Decode turns text as editors save it (a BOM, UTF-16, CRLF or CR) into UTF-8 with LF.
func Decode(raw []byte) (string, error) {
	if len(raw) > MaxFileBytes {
		return "", fmt.Errorf("the file is over the limit of %s", Bytes(MaxFileBytes))
	}
	return DecodeLong(raw)
}

// DecodeLong is [Decode] for a caller that has its own limit on size.
func DecodeLong(raw []byte) (string, error) {
	if wide := utf16Of(raw); wide != nil {
		var err error
		if raw, err = wide.NewDecoder().Bytes(raw); err != nil {
			return "", fmt.Errorf("the file is damaged UTF-16; save it as UTF-8: %w", err)
		}
	}
	if bytes.IndexByte(raw, 0) >= 0 {
		return "", errors.New("the file holds zero bytes, so it is not text; save it as UTF-8")
	}
	for bom := []byte("\uFEFF"); bytes.HasPrefix(raw, bom); {
		raw = raw[len(bom):]
	}
	raw = bytes.ReplaceAll(raw, []byte("\r\n"), []byte("\n"))
	return string(bytes.ReplaceAll(raw, []byte("\r"), []byte("\n"))), nil
}

// utf16Of recognises UTF-16 by its BOM, or by the zero half of a first ASCII character.
func utf16Of(raw []byte) encoding.Encoding {
	if len(raw) < 2 {
		return nil
	}
	switch a, b := raw[0], raw[1]; {
	case a == 0xFF && b == 0xFE, a != 0 && b == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case a == 0xFE && b == 0xFF, a == 0 && b != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}
