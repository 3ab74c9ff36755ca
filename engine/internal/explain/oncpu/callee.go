package oncpu

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/internal/text"
)

// callee is a function outside the user's code. The zero value is none.
type callee struct {
	name string
	kind calleeKind
}

type calleeKind int

const (
	// tuned is a library that is called because it is fast, such as BLAS or vector maths, or one that is not known.
	tuned calleeKind = iota + 1
	// scalar is a function of the C library or the compiler's, which handles one value a call.
	scalar
	allocator
	copying
	// waiting is for another thread.
	waiting
	// threading starts threads, or hands out their work.
	threading
	locking
)

const openMPBarrier = "OpenMP's barrier"

// foreignFrame is a frame outside the user's code. Its library is empty for code that is linked into the kernel's.
type foreignFrame struct{ library, symbol string }

func (f foreignFrame) inOpenMP() bool { return openMPLibrary.MatchString(f.library) }

var (
	openMPLibrary = regexp.MustCompile(`^lib(gomp|omp|iomp5)\b`)
	systemLibrary = regexp.MustCompile(`^$|^(lib(c|m|gcc_s|atomic|pthread)|ld|linux-vdso)[.-]|^lib(std)?c\+\+`)
	openMPName    = regexp.MustCompile(`^(GOMP|__kmpc?|omp)_`)
	openMPLock    = regexp.MustCompile(`critical|atomic|ordered|_lock`)
	openMPLoop    = regexp.MustCompile(`_next$|_start$|dispatch|for_static`)
	allocatorName = regexp.MustCompile(`^(malloc|calloc|realloc|free|aligned_alloc|posix_memalign|memalign|valloc|mmap(64)?|munmap|s?brk|operator (new|delete).*|runtime\.(mallocgc|makeslice|makemap|growslice|newobject|convT).*)$`)
	copyingName   = regexp.MustCompile(`^(__|runtime\.)?mem(cpy|move|set|clr)`)
	waitingName   = regexp.MustCompile(`^(pthread_(join|cond_\w*wait|barrier_wait)|thrd_join|sem_wait|sched_yield|\w*sleep|std::thread::join|std::condition_variable::wait|sync\.\(\*(WaitGroup|Cond)\)\.Wait)$`)
	lockName      = regexp.MustCompile(`^(pthread_(mutex|spin|rwlock)|mtx)_\w*lock$|^sync\.\(\*(RW)?Mutex\)`)
	threadingName = regexp.MustCompile(`^(pthread_|thrd_|mtx_|std::thread::|clone|runtime\.(newproc|chan|select))`)
	// goModuleName is a function that is not in Go's own library.
	goModuleName = regexp.MustCompile(`^[\w-]+\.[\w.-]+/`)
	// vectorName is a function of the vector ABI, such as _ZGVdN8v_expf.
	vectorName = regexp.MustCompile(`^_ZGV[a-zA-Z][NM]\w+?_(\w+)$`)
)

// calleeOf names the frames that a call has led to, innermost first. imported is the name at the call, if known.
func calleeOf(imported string, frames []foreignFrame) callee {
	entered := frames[len(frames)-1]
	name := cmp.Or(imported, strings.TrimPrefix(entered.symbol, "__libc_"))
	if name == "cfree" {
		name = "free"
	}
	inOpenMP := openMPName.MatchString(name) || slices.ContainsFunc(frames, foreignFrame.inOpenMP)
	kind := tuned
	switch {
	case inOpenMP && openMPLock.MatchString(name):
		return callee{"OpenMP's locks", locking}
	case inOpenMP && openMPLoop.MatchString(name):
		return callee{"OpenMP's scheduler", threading}
	case inOpenMP:
		return callee{openMPBarrier, waiting}
	case vectorName.MatchString(name):
		name = vectorName.ReplaceAllString(name, "vector $1")
	case allocatorName.MatchString(name):
		kind = allocator
	case copyingName.MatchString(name):
		kind = copying
	case waitingName.MatchString(name):
		kind = waiting
	case lockName.MatchString(name):
		kind = locking
	case threadingName.MatchString(name):
		kind = threading
	case goModuleName.MatchString(name):
		name = path.Base(name)
	case name != "" && systemLibrary.MatchString(entered.library):
		kind = scalar
	}
	return callee{plainName(cmp.Or(name, entered.library, "unnamed code")), kind}
}

// plainName makes a symbol fit to print.
func plainName(name string) string { return text.Plain(text.Clip(name)) }

// containerFile is a header of the C++ library that holds a container's code.
var containerFile = regexp.MustCompile(`^(stl_(vector|algobase|uninitialized|construct|deque|list|tree)\.h|(vector|deque|list)(\.tcc)?|\w*allocator\.h|alloc_traits\.h|hashtable\w*\.h|valarray\w*\.h)$`)

// doubleMaths are the C library's functions that have a twin for float, with an f after the name.
var doubleMaths = regexp.MustCompile(`^(vector )?(exp(2|10|m1)?|log(2|10|1p)?|pow|sqrt|cbrt|hypot|erfc?|a?(sin|cos|tan)h?|atan2|sincos|[lt]gamma|fmod|fmax|fmin|floor|ceil|l?l?round|l?l?rint|ldexp|frexp)$`)
