package toolchain

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
	"io"
)

// dllSections returns what a DLL loads, less what its linker makes up afresh
// for each build: the times, and the address that it would like to be loaded at.
func dllSections(f *pe.File) []io.Reader {
	header, ok := f.OptionalHeader.(*pe.OptionalHeader64)
	if !ok {
		return nil
	}
	contents := make([][]byte, len(f.Sections))
	var sections []io.Reader
	for i, s := range f.Sections {
		contents[i], _ = s.Data() // one of zeros alone has none
		if s.Characteristics&pe.IMAGE_SCN_MEM_DISCARDABLE == 0 {
			sections = append(sections, bytes.NewReader(contents[i]))
		}
	}
	// at returns the bytes at an address within the image, or nil.
	at := func(address, size uint32) []byte {
		for i, s := range f.Sections {
			if start := int64(address) - int64(s.VirtualAddress); start >= 0 && start+int64(size) <= int64(len(contents[i])) {
				return contents[i][start:][:size]
			}
		}
		return nil
	}
	directory := func(entry int) []byte {
		return at(header.DataDirectory[entry].VirtualAddress, header.DataDirectory[entry].Size)
	}
	clear(directory(pe.IMAGE_DIRECTORY_ENTRY_EXPORT))
	clear(directory(pe.IMAGE_DIRECTORY_ENTRY_DEBUG))
	for _, address := range pointerAddresses(directory(pe.IMAGE_DIRECTORY_ENTRY_BASERELOC)) {
		if pointer := at(address, 8); pointer != nil {
			binary.LittleEndian.PutUint64(pointer, binary.LittleEndian.Uint64(pointer)-header.ImageBase)
		}
	}
	return sections
}

// pointerAddresses reads a table of base relocations. It has a block for each
// page: the page, the block's size, and entries of a kind and an offset.
func pointerAddresses(table []byte) (addresses []uint32) {
	const blockHeader, pointer64 = 8, 10
	for len(table) >= blockHeader {
		page, size := binary.LittleEndian.Uint32(table), int(binary.LittleEndian.Uint32(table[4:]))
		if size < blockHeader || size > len(table) {
			break
		}
		for entries := table[blockHeader:size]; len(entries) >= 2; entries = entries[2:] {
			if entry := binary.LittleEndian.Uint16(entries); entry>>12 == pointer64 {
				addresses = append(addresses, page+uint32(entry&0xfff))
			}
		}
		table = table[size:]
	}
	return addresses
}
