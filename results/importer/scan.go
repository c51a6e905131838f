package importer

import (
	"encoding/csv"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"fibench/results"
)

// A format is what one family of tools prints. Its patterns apply to lines as flatten leaves them.
type format struct {
	programs string                          // how their names begin
	header   *regexp.Regexp                  // matches the line above the figures
	column   *regexp.Regexp                  // matches each column's name in that line
	rename   func(printed []string) []string // for a header whose names are not unique
	banner   []*regexp.Regexp                // their named groups describe the next table
	// keyed maps the keys of the tool's JSON or YAML to its columns, of which size is the first.
	keyed map[string]string
	size  string
	whole []string // the columns that have no decimals
	rows  func(*table) ([]results.Row, error)
}

var formats = []*format{&osu, &perftest, &imb, &ucx, &fabtests}

var (
	// linePrefix is what srun --label, mpirun --tag-output, mpiexec -l, a CI log or a quoted mail puts before a line.
	linePrefix = regexp.MustCompile(`^(?:\s*(?:[0-9]+: |\[[0-9]+,[0-9]+\]<std(?:out|err)>:|\[[0-9]+\] |[0-9-]{10}T[0-9:.]+Z |> ))+`)
	controls   = regexp.MustCompile(`\x1b\[[0-9;?]*[a-zA-Z]|[\x00-\x08\x0e-\x1f]`) // such as a terminal's colours
	keyedValue = regexp.MustCompile(`([a-z][a-z0-9_./]*) ?: ([-+a-z0-9.]+)`)
	lineEnds   = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	separators = strings.NewReplacer(";", " ", ",", " ", `"`, " ", "|", " ")
)

// flatten removes the differences that spreadsheets and editors make.
func flatten(line string) string {
	return strings.Join(strings.Fields(separators.Replace(strings.ToLower(line))), " ")
}

// A scanner finds the tables among whatever else a log holds.
type scanner struct {
	options Options
	tables  []*table
	open    *table // takes the lines of figures
	records int
	// What has been said since the last table began.
	command command
	banners map[*format]map[string]string
}

// maxLine is far more than a line of any table or command. Longer ones are noise.
const maxLine = 4096

// scan returns errors that begin with a line number.
func scan(text string, options Options) ([]*table, error) {
	s := scanner{options: options, banners: map[*format]map[string]string{}}
	number := 0
	for line := range strings.Lines(lineEnds.Replace(text)) {
		if number++; len(line) > maxLine || strings.TrimSpace(line) == "" {
			continue
		}
		if err := s.line(number, linePrefix.ReplaceAllString(controls.ReplaceAllString(line, ""), "")); err != nil {
			return nil, fmt.Errorf("%d: %w", number, err)
		}
		if s.records+len(s.tables) > maxRecords {
			return nil, fmt.Errorf("%d: more than %d lines of results: split the file", number, maxRecords)
		}
	}
	return s.tables, nil
}

func (s *scanner) line(number int, line string) error {
	flat := flatten(line)
	for _, f := range formats {
		if f.header.MatchString(flat) {
			s.begin(f, number)
			s.open.columns = f.column.FindAllString(flat, -1)
			if f.rename != nil {
				s.open.columns = f.rename(s.open.columns[slices.Index(s.open.columns, "iterations"):])
			}
			if i := strings.IndexAny(line, ";,"); i >= 0 {
				s.open.delimiter = rune(line[i])
			}
			return nil
		}
		if s.describe(f, flat) {
			return nil
		}
	}
	if s.open != nil && s.open.columns != nil {
		if taken, err := s.open.addLine(number, line); taken || err != nil {
			s.records++
			return err
		}
	}
	if c := findCommand(line); c.program != "" {
		s.command = c
	}
	return s.keyed(number, flat)
}

// begin opens a table with what has been said about it, which then no longer holds for later ones.
func (s *scanner) begin(f *format, line int) {
	t := &table{format: f, line: line, options: s.options, banner: s.banners[f]}
	for _, c := range []command{s.command, findCommand(s.options.Command)} {
		if strings.HasPrefix(c.program, f.programs) {
			t.commands = append(t.commands, c)
		}
	}
	s.tables, s.open = append(s.tables, t), t
	s.banners[f] = map[string]string{"release": t.banner["release"], "part": t.banner["part"]}
	if !s.command.looped {
		s.command = command{}
	}
}

// describe records a line of a banner.
func (s *scanner) describe(f *format, flat string) (matched bool) {
	for _, pattern := range f.banner {
		match := pattern.FindStringSubmatch(flat)
		if match == nil {
			continue
		}
		said := map[string]string{}
		for i, name := range pattern.SubexpNames() {
			said[name] = match[i]
		}
		matched = true
		switch {
		case said["title"] != "":
			s.open = nil
			said["release"], said["part"] = s.banners[f]["release"], s.banners[f]["part"]
			s.banners[f] = said
		case said["datatype"] != "" && s.open != nil && s.open.format == f:
			s.nextDatatype(said["datatype"])
		case s.banners[f] == nil:
			s.banners[f] = said
		default:
			maps.Copy(s.banners[f], said)
		}
	}
	return matched
}

// nextDatatype follows OSU, which goes through several types under one title and names each before or after the
// header, by version.
func (s *scanner) nextDatatype(name string) {
	t := s.open
	banner := map[string]string{}
	maps.Copy(banner, t.banner)
	banner["datatype"] = name
	if len(t.records) == 0 {
		t.banner = banner
		return
	}
	next := *t
	next.banner, next.records, next.warnings = banner, nil, nil
	s.tables, s.open, s.banners[t.format] = append(s.tables, &next), &next, maps.Clone(banner)
}

// keyed reads perftest's JSON, which older versions do not quote, and the YAML of fabtests.
func (s *scanner) keyed(number int, flat string) error {
	if !strings.Contains(flat, ": ") {
		return nil
	}
	for _, pair := range keyedValue.FindAllStringSubmatch(flat, -1) {
		i := slices.IndexFunc(formats, func(f *format) bool { return f.keyed[pair[1]] != "" })
		if i < 0 || !numberPattern.MatchString(pair[2]) {
			continue
		}
		f := formats[i]
		column, continues := f.keyed[pair[1]], s.open != nil && s.open.format == f && s.open.columns == nil
		if column == f.size {
			if !continues || strings.HasPrefix(s.command.program, f.programs) && !s.command.looped {
				s.begin(f, number)
			}
			s.open.records = append(s.open.records, record{line: number, figures: map[string]figure{}})
			s.records++
		} else if !continues {
			continue
		}
		value, err := parseFigure(pair[2], slices.Contains(f.whole, column), false)
		if err != nil {
			return err
		}
		s.open.records[len(s.open.records)-1].figures[column] = value
	}
	return nil
}

// cells splits a line of figures in the way that its header was split.
func cells(line string, delimiter rune) []string {
	line = strings.ToLower(line)
	if delimiter == 0 || !strings.ContainsRune(line, delimiter) {
		return strings.Fields(strings.NewReplacer(`"`, " ", ";", " ").Replace(line))
	}
	reader := csv.NewReader(strings.NewReader(line))
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = delimiter, true, true
	record, _ := reader.Read() // what is not CSV is noise
	return strings.Fields(strings.Join(record, " "))
}
