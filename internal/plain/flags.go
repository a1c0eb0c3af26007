package plain

import "github.com/spf13/pflag"

const headingKey = "heading"

// GroupFlags puts the named flags, or with no names all of the set's, under a heading
// of --help. The empty heading is that of the few flags that most people need.
func GroupFlags(flags *pflag.FlagSet, heading string, names ...string) {
	if len(names) == 0 {
		flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	}
	for _, name := range names {
		if err := flags.SetAnnotation(name, headingKey, []string{heading}); err != nil {
			panic(err)
		}
	}
}

// FlagHeading returns the heading that [GroupFlags] gave a flag.
func FlagHeading(flag *pflag.Flag) string {
	if heading := flag.Annotations[headingKey]; len(heading) > 0 {
		return heading[0]
	}
	return ""
}
