package driver

// Source is a user's kernel file. The fields are those of gpu.Source.
type Source struct {
	Name, Text                           string
	IncludeDirs, Flags, Defines, Entries []string
	HostHeaders                          []string
	WithHostCode                         string
	HostNames                            []string
	WorkDir                              string
}

// Build is what a compiler made of a source.
type Build struct {
	Entries                []Entry
	Log                    string
	Compiler, Architecture string
}

// Entry describes a kernel. A figure that the API does not give is -1.
type Entry struct {
	// Params is nil if the API does not tell them.
	Params                                         []Param
	Registers, SpillBytes, ArrayBytes, SharedBytes int
}

// Param is the type of a kernel's parameter.
type Param struct {
	Class Class
	// Size is the bytes of a number, or 0 if no number fits.
	Size int
	// Number is the class of a number that a Pointer takes in place of a buffer, as Metal's `constant int &` does.
	Number Class
	// Type is as the compiler writes it, such as "__half const*".
	Type string
}

// Class is a type apart from its size.
type Class uint8

// The classes. The CUDA driver's signature.h repeats their values.
const (
	Opaque Class = iota
	Pointer
	Integer
	Real
	Local
)

// CompileError holds the output of a compiler that refused a source.
type CompileError struct{ Log string }

func (e *CompileError) Error() string { return e.Log }
