//go:build linux && cgo

package abi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"fibench/provider/gni/internal/simlib"
)

// A fact is a row of testdata/measured.tsv, which holds what gcc 12.2 on x86-64 made of Cray's
// gni_pub.h at API 0x5c.
type fact struct{ kind, name, value string }

func (f fact) expression() string {
	structure, member, isMember := strings.Cut(f.name, ".")
	switch {
	case f.kind == "offsetof":
		return fmt.Sprintf("offsetof(%s, %s)", structure, member)
	case f.kind == "sizeof" && isMember:
		return fmt.Sprintf("sizeof(((%s *)0)->%s)", structure, member)
	case f.kind == "sizeof":
		return "sizeof(" + f.name + ")"
	case f.kind == "alignof":
		return "_Alignof(" + f.name + ")"
	}
	return f.name
}

// declared returns the facts about all that types.h declares, each of which must have some.
func declared(t *testing.T) []fact {
	t.Helper()
	header, err := Headers.ReadFile("types.h")
	if err != nil {
		t.Fatal(err)
	}
	measured := map[string]bool{}
	for _, name := range regexp.MustCompile(`\b(GNI_\w+|gni_\w+_t)\b`).FindAllString(string(header), -1) {
		measured[name] = false
	}
	table, err := os.ReadFile("testdata/measured.tsv")
	if err != nil {
		t.Fatal(err)
	}
	var facts []fact
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		name, _, _ := strings.Cut(fields[1], ".")
		if _, ours := measured[name]; ours {
			measured[name] = true
			facts = append(facts, fact{fields[0], fields[1], fields[2]})
		}
	}
	for name, found := range measured {
		if !found {
			t.Errorf("%s is declared but was never measured", name)
		}
	}
	return facts
}

// hold compiles an assertion of each fact after the preamble.
func hold(t *testing.T, facts []fact, preamble string, flags ...string) {
	t.Helper()
	var source strings.Builder
	source.WriteString("#include <stddef.h>\n" + preamble + "\n")
	for _, f := range facts {
		fmt.Fprintf(&source, "_Static_assert(%s == %s, \"%s of %s was measured as %[2]s\");\n", f.expression(), f.value, f.kind, f.name)
	}
	path := filepath.Join(t.TempDir(), "facts.c")
	if err := os.WriteFile(path, []byte(source.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	simlib.Compile(t, append(flags, "-fsyntax-only", "-I.", path)...)
}

func TestDeclarationsMatchTheMeasurements(t *testing.T) {
	hold(t, declared(t), `#include "types.h"`)
}

// Cray's header cannot be shipped here. Declaring our prototypes after its own makes the
// compiler compare them.
func TestDeclarationsMatchCraysHeader(t *testing.T) {
	var flags []string
	if dir := os.Getenv("GNI_INCLUDE"); dir != "" {
		flags = []string{"-isystem", dir}
	} else if output, err := exec.Command("pkg-config", "--cflags", "cray-gni-headers").Output(); err == nil {
		flags = strings.Fields(string(output))
	} else {
		t.Skip("no gni_pub.h: load the gni-headers module, or set GNI_INCLUDE to its directory")
	}
	var facts []fact
	for _, f := range declared(t) {
		if f.name != "GNI_VERSION" { // later headers are welcome
			facts = append(facts, f)
		}
	}
	hold(t, facts, `#include <gni_pub.h>
#include "calls.h"
#define IS_DECLARED(result, name, ...) _Static_assert(sizeof(&name), #name);
UGNI_CALLS(IS_DECLARED) UGNI_LIMIT_CALLS(IS_DECLARED)
UGNI_CALLS(UGNI_PROTOTYPE) UGNI_LIMIT_CALLS(UGNI_PROTOTYPE)`, flags...)
}
