package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/themes"
	"github.com/tensortop/tensortop/ui/internal/draw"
)

const cardWidth, cardHeight = 39, 5

func (a *app) themesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "themes [THEME]",
		Short: "Preview the themes, or print one to start your own from",
		Long: `Preview the built-in themes, your own, and btop's if it is installed.
Given a theme's name or file, print all its colours as TOML.`,
		Example: "  tensortop themes\n  tensortop themes neon > mine.toml && tensortop --theme mine.toml",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: completeThemes,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listThemes()
			}
			theme, err := themes.Find(args[0], themeFolders()...)
			if err != nil {
				return err
			}
			return a.print(theme.TOML())
		},
	}
}

func completeThemes(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	all, _ := themes.All(themeFolders()...) // a broken one is not worth offering
	for _, theme := range all {
		names = append(names, text.Plain(theme.Name))
	}
	return names, cobra.ShellCompDirectiveDefault
}

func shade(theme themes.Theme) string {
	if theme.Dark() {
		return "dark"
	}
	return "light"
}

func (a *app) listThemes() error {
	all, faults := themes.All(themeFolders()...)
	display := draw.Detect(a.stdout, os.Environ())
	var out strings.Builder
	if display.Profile < colorprofile.ANSI256 || !isTerminal(a.stdout) {
		for _, theme := range all {
			fmt.Fprintf(&out, "%-24s %s\n", text.Plain(theme.Name), shade(theme))
		}
	} else {
		cards := themeCards(all, display, cmp.Or(styleOf(a.stdout).Width, 80))
		_, _ = io.WriteString(&colorprofile.Writer{Forward: &out, Profile: display.Profile}, cards) // a Builder cannot fail
		out.WriteString("\nUse one with --theme NAME, or press t in the dashboard.\n")
	}
	if err := a.print(out.String()); err != nil {
		return err
	}
	for _, fault := range faults {
		a.say("tensortop: %v", fault)
	}
	if len(faults) > 0 {
		return exitWith(exitBadInput, nil)
	}
	return nil
}

func themeCards(all []themes.Theme, display draw.Display, width int) string {
	across := max(width/(cardWidth+1), 1)
	var screen draw.Screen
	c := screen.Begin(min(across*(cardWidth+1)-1, width), (len(all)+across-1)/across*cardHeight, &draw.Look{})
	for i, theme := range all {
		card := c.Sub(i%across*(cardWidth+1), i/across*cardHeight, cardWidth, cardHeight)
		card.Look = draw.NewLook(theme, display)
		drawThemeCard(card, theme)
	}
	return screen.String() + "\n"
}

func drawThemeCard(c draw.Canvas, theme themes.Theme) {
	l := c.Look
	c.Clear()
	c = c.Box(draw.Box{Title: []draw.Span{l.Title.Of(theme.Name)}, Note: []draw.Span{l.Muted.Of(shade(theme))}})
	c.Row(0).Shade(l.Selection)
	c.Print(0, 0, l.Accent.Of("▸"), l.Text.Of("text "), l.Muted.Of("muted "), l.Accent.Of("key "), l.Good.Of("good "), l.Warning.Of("warning "), l.Bad.Of("bad"))
	c.Print(0, 1, l.P50.Of("p50 ▂▃▅▃▂▃  "), l.P95.Of("p95 ▃▅▆▅▃▅  "), l.P99.Of("p99 ▅▇▆▇▅▆"))
	c.Sub(0, 2, 22, 1).Gauge(0.85, l.Gauge)
	for i := range min(len(theme.Series), 6) {
		c.Set(24+2*i, 2, '●', l.Series(i))
	}
}
