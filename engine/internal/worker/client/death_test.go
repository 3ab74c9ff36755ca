package client

import (
	"strings"
	"testing"
)

func TestADeathOnWindowsIsNamed(t *testing.T) {
	for _, c := range []struct {
		code         uint32
		stderr, want string
	}{
		{2, "Exception 0xc0000005 0x1 0x0 0x7ff8\nPC=0x7ff8\nsignal arrived during external code execution\n", "crashed: segmentation fault"},
		{2, "unexpected fault address 0x1000\nfatal error: fault\n[signal 0xc0000005 code=0x1 addr=0x1000 pc=0x40]\n", "crashed: segmentation fault"},
		{2, "Exception 0xc0000094 0x0 0x0 0x7ff8\n", "crashed: arithmetic fault"},
		{2, "Exception 0xc0000008 0x0 0x0 0x7ff8\n", "crashed: exception 0xc0000008"},
		{2, "panic: oops\n", "crashed: panic: oops"},
		{2, "", "called exit(2)"},
		{7, "Exception 0xc0000005 was the kernel's own remark\n", "called exit(7)"},
		{0xc00000fd, "", "crashed: segmentation fault"},
		{0xc0000409, "", "crashed: aborted"},
		{3, "Assertion failed: n > 0, file k.c, line 4\r\n", "crashed: aborted: Assertion failed: n > 0, file k.c, line 4"},
		{3, "", "crashed: aborted, or called exit(3)"},
		{1, "", "killed by another process, or called exit(1)"},
		{0xffffffff, "", "killed by another process, or called exit(-1)"},
	} {
		if got := describeDeath("windows", "", c.code, c.stderr); !strings.HasPrefix(got, c.want) {
			t.Errorf("%#x after %q gave %q, want %q", c.code, c.stderr, got, c.want)
		}
	}
	if got := describeDeath("linux", "", 3, ""); got != "called exit(3)" {
		t.Errorf("on Linux, 3 gave %q", got)
	}
}
