package report

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

// ANSI styles.
const (
	plain  = ""
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

const clearLine = "\r\x1b[0K"

// A stream is stdout or stderr.
type stream struct {
	w      io.Writer
	colour bool
	// width is 0 unless the stream is a terminal.
	width int
}

func newStream(w io.Writer, env map[string]string) stream {
	s := stream{w: w}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && env["TERM"] != "dumb" {
		if s.width, _, _ = term.GetSize(int(file.Fd())); s.width <= 0 {
			s.width = 80
		}
	}
	s.colour = env["NO_COLOR"] == "" && (s.width > 0 || env["GITLAB_CI"] == "true")
	return s
}

// A Console writes results to stdout and progress to stderr. A terminal also
// gets a live status line, and a GitLab job log gets collapsible sections.
type Console struct {
	*screen
	// stack and workspace are set for the progress of one unit.
	stack, workspace string
}

type screen struct {
	out, log stream
	sections bool
	// logger, if set, stands in for log.
	logger *slog.Logger
	masks  *Masks
	// sideBySide is set while several units share the log.
	sideBySide atomic.Bool

	mu           sync.Mutex
	sectionCount int
	// status is the live line, and since is when its step began.
	status string
	since  time.Time
	drawn  bool
}

// NewConsole returns a console that suits its streams and env. All that it writes passes through masks.
func NewConsole(stdout, stderr io.Writer, logger *slog.Logger, env map[string]string, masks *Masks) *Console {
	return &Console{screen: &screen{
		out: newStream(stdout, env), log: newStream(stderr, env), sections: env["GITLAB_CI"] == "true", logger: logger, masks: masks,
	}}
}

// prefix starts each line of a unit that runs beside others. Its lines come as
// they happen, since a job may be killed before the unit ends.
func (c *Console) prefix() string {
	if c.stack == "" || !c.sideBySide.Load() {
		return ""
	}
	return "[" + c.stack + " in " + c.workspace + "] "
}

// write is the one way out to a stream. Errors are dropped: a lost log must not stop an apply.
func (c *Console) write(s stream, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	_, _ = io.WriteString(s.w, c.masks.finalPass(text))
}

func (c *Console) line(s stream, style, text string) {
	c.write(s, s.styled(style, Printable(c.prefix()+text)))
}

// styled returns text, which is printable, as a line.
func (s stream) styled(style, text string) string {
	if s.colour && style != plain {
		text = "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	return text + "\n"
}

// resultf prints a line of the result.
func (c *Console) resultf(format string, args ...any) {
	c.line(c.out, plain, fmt.Sprintf(format, args...))
}

// document prints a whole document, such as JSON, as the result.
func (c *Console) document(data []byte) { c.write(c.out, string(data)) }

// progressf prints a line of progress.
func (c *Console) progressf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !c.record(slog.LevelInfo, text) {
		c.line(c.log, plain, text)
	}
}

// prompt asks a question, and leaves the cursor after it.
func (c *Console) prompt(question string) {
	if !c.record(slog.LevelInfo, question) {
		c.write(c.log, Printable(question))
	}
}

// warn reports something that went wrong but does not stop the run.
func (c *Console) warn(message, hint string) {
	if c.record(slog.LevelWarn, message, slog.String("hint", hint)) {
		return
	}
	c.line(c.log, yellow, "tfrun: warning: "+message)
	if hint != "" {
		c.line(c.log, plain, "hint: "+hint)
	}
}

// section prints a title, and returns the function that ends what it heads.
func (c *Console) section(s stream, title string, collapsed bool) (end func()) {
	if !c.sections {
		c.line(s, bold, title)
		return func() {}
	}
	c.sectionCount++
	name, option := fmt.Sprintf("tfrun_%d", c.sectionCount), ""
	if collapsed {
		option = "[collapsed=true]"
	}
	c.write(s, fmt.Sprintf("\x1b[0Ksection_start:%d:%s%s%s", time.Now().Unix(), name, option, clearLine))
	c.line(s, bold, title)
	return func() { c.write(s, fmt.Sprintf("\x1b[0Ksection_end:%d:%s%s\n", time.Now().Unix(), name, clearLine)) }
}

// step starts a stretch of work, and returns the function that ends it.
func (c *Console) step(title string, collapsed bool) (end func()) {
	if c.record(slog.LevelInfo, title) {
		return func() {}
	}
	if c.prefix() != "" {
		(&Console{screen: c.screen}).line(c.log, bold, title) // sections cannot overlap
		return func() {}
	}
	endSection := c.section(c.log, title, collapsed)
	if c.log.width == 0 {
		return endSection
	}
	c.mu.Lock()
	c.status, c.since = "", time.Now()
	c.mu.Unlock()

	stop := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for frame := 0; ; frame++ {
			select {
			case <-stop:
				return
			case <-ticker.C:
				c.draw(frame)
			}
		}
	})
	return func() {
		close(stop)
		drawing.Wait()
		c.write(c.log, "")
		endSection()
	}
}

// setStatus says what the current step is doing. Only a terminal shows it.
func (c *Console) setStatus(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status = c.masks.finalPass(Printable(c.prefix() + text))
}

func (c *Console) draw(frame int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	const spinner = `|/-\`
	text := []rune(fmt.Sprintf("  %c %s %s", spinner[frame%len(spinner)], time.Since(c.since).Truncate(time.Second), c.status))
	_, _ = io.WriteString(c.log.w, clearLine+strings.TrimRight(string(text[:min(len(text), c.log.width-1)]), " "))
	c.drawn = true
}

func (c *Console) erase() {
	if c.drawn {
		_, _ = io.WriteString(c.log.w, clearLine)
		c.drawn = false
	}
}
