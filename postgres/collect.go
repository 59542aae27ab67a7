package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dacewdm/dacewdm/workload"
)

const (
	reconnectPatience = time.Minute
	// A statement that crashes its backend must not be tried for ever.
	maxAttempts = 5
)

var (
	// ErrOtherDatabase reports a file whose records did not come from the connected database.
	ErrOtherDatabase = errors.New("the file was not collected from this database: choose another output file")
	// ErrMixedRedaction keeps literals out of a file that someone takes to be redacted.
	ErrMixedRedaction = errors.New("a file must be redacted throughout or not at all: resume it as it was started")
)

// CollectOptions control [Conn.Collect]. The zero value is safe to run on a replica.
type CollectOptions struct {
	Timeout        time.Duration // for one execution; 0 means [DefaultTimeout]
	Budget         time.Duration // no statement starts after this long; 0 means no limit
	Pause          time.Duration // between statements
	Redact         bool          // write no SQL text and no literal
	SkipNodeTimes  bool          // execute each statement once, for its latency and rows alone
	AllowFunctions []string      // volatile functions that may be called

	Progress func(done, total int)           // counts this run's statements; may be nil
	Skipped  func(s Statement, reason error) // may be nil
}

// Tally counts what became of the statements given to [Conn.Collect].
type Tally struct {
	Collected int // with those that timed out
	TimedOut  int
	Present   int // already in the file
	Skipped   int // refused or failed
	Left      int // not reached
}

// Collect executes the statements that the workload file at path does not hold
// yet, and appends a record for each. A statement that is refused or fails is
// skipped. Collect outlasts a restart of the server, and can itself be killed
// and run again.
func (c *Conn) Collect(ctx context.Context, statements []Statement, path string, o CollectOptions) (tally Tally, err error) {
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	source, err := c.identity(ctx)
	if err != nil {
		return tally, err
	}
	present := map[string]bool{}
	database := source.database()
	out, err := workload.OpenAppender(path, func(q workload.Query) error {
		if q.Database != database {
			return fmt.Errorf("line %d: %w", q.Line, ErrOtherDatabase)
		}
		if redacted := q.SQL == ""; redacted != o.Redact {
			return fmt.Errorf("line %d: %w", q.Line, ErrMixedRedaction)
		}
		present[q.ID.String()] = true
		return nil
	})
	if err != nil {
		return tally, err
	}
	defer func() { err = errors.Join(err, out.Close()) }()

	pending := slices.DeleteFunc(source.name(statements), func(s Statement) bool { return present[s.ID] })
	run := collection{conn: c, options: o, source: source, out: out}
	run.Present, run.Left = len(statements)-len(pending), len(pending)
	err = run.collectAll(ctx, pending)
	return run.Tally, err
}

// collection is one run of Collect.
type collection struct {
	Tally
	conn    *Conn
	options CollectOptions
	source  identity
	out     *workload.Appender
}

func (c *collection) collectAll(ctx context.Context, pending []Statement) error {
	start := time.Now()
	for i, statement := range pending {
		if i > 0 {
			if c.options.Budget > 0 && time.Since(start)+c.options.Pause >= c.options.Budget {
				break
			}
			if err := sleep(ctx, c.options.Pause); err != nil {
				return err
			}
		}
		if err := c.collect(ctx, statement); err != nil {
			return err
		}
		c.Left--
		if c.options.Progress != nil {
			c.options.Progress(i+1, len(pending))
		}
	}
	return nil
}

// collect records or skips one statement. An error ends the run.
func (c *collection) collect(ctx context.Context, statement Statement) error {
	for attempt := 1; ; attempt++ {
		if err := c.ensureConnected(ctx); err != nil {
			return err
		}
		record, err := c.execute(ctx, statement)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			c.Collected++
			if record.TimeoutMS != nil {
				c.TimedOut++
			}
			return c.out.Append(record)
		case attempt == maxAttempts || !c.worthRetrying(err):
			c.skip(statement, err)
			return nil
		}
	}
}

func (c *collection) worthRetrying(err error) bool {
	lost := c.conn.conn.IsClosed() && !errors.Is(err, context.DeadlineExceeded)
	return lost || sqlState(err) == serializationFailure
}

func (c *collection) ensureConnected(ctx context.Context) error {
	for c.conn.conn.IsClosed() {
		if err := c.conn.redial(ctx, reconnectPatience); err != nil {
			return err
		}
		switch now, err := c.conn.identity(ctx); {
		case err != nil && !c.conn.conn.IsClosed():
			return err
		case err == nil && now != c.source:
			return errors.New("the DSN leads to another database since the connection was lost")
		}
	}
	return nil
}

func (c *collection) execute(ctx context.Context, statement Statement) (workload.Record, error) {
	record := workload.Record{Header: workload.Header{ID: workload.NewID(statement.ID), SQL: statement.SQL, Database: c.source.database()}}
	explained, err := c.conn.measure(ctx, statement.SQL, &c.options)
	if errors.Is(err, errTimedOut) {
		record.TimeoutMS = new(float64(max(c.options.Timeout.Milliseconds(), 1)))
		explained, err = c.conn.estimate(ctx, statement.SQL)
	}
	if err != nil {
		return record, err
	}
	if record.Plan, err = encode(explained); err == nil && c.options.Redact {
		err = record.Redact()
	}
	if err == nil {
		_, err = record.Parse() // a record that cannot be read back would block every resume
	}
	return record, err
}

func (c *collection) skip(statement Statement, reason error) {
	c.Skipped++
	if c.options.Skipped == nil {
		return
	}
	// The messages of the server and the parser quote the statement.
	switch state := sqlState(reason); {
	case c.options.Redact && state != "":
		reason = fmt.Errorf("failed with SQLSTATE %s", state)
	case c.options.Redact && errors.Is(reason, errSyntax):
		reason = errSyntax
	}
	c.options.Skipped(statement, reason)
}
