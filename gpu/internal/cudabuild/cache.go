package cudabuild

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// cached keeps a build in the source's WorkDir, if it has one. A version is opened by several workers, and nvcc takes seconds.
// A record that cannot be read or written, or is only half written, just means another build.
func (r request) cached(build func() (*Code, error)) (*Code, error) {
	if r.WorkDir == "" {
		return build()
	}
	path := filepath.Join(r.WorkDir, fmt.Sprintf("%.16x.json", sha256.Sum256(fmt.Appendf(nil, "%#v", r))))
	code := new(Code)
	if record, err := os.ReadFile(path); err == nil && json.Unmarshal(record, code) == nil {
		return code, nil
	}
	code, err := build()
	if err != nil {
		return nil, err
	}
	if record, err := json.Marshal(code); err == nil {
		if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_, _ = file.Write(record)
			_ = file.Close()
		}
	}
	return code, nil
}
