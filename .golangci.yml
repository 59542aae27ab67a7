version: "2"
linters:
  enable: [bodyclose, copyloopvar, errorlint, gocritic, intrange, misspell, nilerr, noctx, revive, unconvert, unparam, usetesting]
  settings:
    errcheck:
      # Closing what was only read cannot lose anything.
      exclude-functions: [(*os.File).Close, (io.ReadCloser).Close, (*github.com/jackc/pgx/v5.Conn).Close]
  exclusions:
    rules:
      # avo is a language of assembly instructions, which read best unqualified.
      - path: avo/
        text: dot.import
formatters:
  enable: [gofmt]
