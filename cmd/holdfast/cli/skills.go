package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/home"
	"holdfast/internal/skills"
	"holdfast/internal/skills/install"
)

// The skills commands work on the home's files, so they need no gateway.
func skillsCommand(g *Globals) *cobra.Command {
	return group("skills", "List, write, install, set up and trust skills", listSkillsCommand(g),
		newSkillCommand(g), validateSkillCommand(g), installSkillCommand(g), removeSkillCommand(g),
		setupSkillCommand(g), trustSkillCommand(g), signSkillCommand(g))
}

func (g *Globals) skill(name string) (home.Dir, skills.Skill, error) {
	dir, err := g.Home()
	if err != nil {
		return dir, skills.Skill{}, err
	}
	skill, err := skills.NewRegistry(dir.Path("skills")).Get(name)
	return dir, skill, err
}

func listSkillsCommand(g *Globals) *cobra.Command {
	return &cobra.Command{Use: "list", Short: "List the skills, with their problems and what they lack", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		list, err := g.skillsOfGateway(cmd.Context())
		offline := err != nil
		if offline {
			if list, err = g.skillsOfHome(); err != nil {
				return err
			}
		}
		return show(g, cmd, client.List[client.Skill]{Items: list}, func(p *printer) {
			if printSkills(p, list); offline && len(list) > 0 {
				p.line("No gateway answers, so programs were not looked for.")
			}
		})
	}}
}

func (g *Globals) skillsOfGateway(ctx context.Context) ([]client.Skill, error) {
	gateway, err := g.Client()
	if err != nil {
		return nil, err
	}
	for all, paging := []client.Skill{}, (client.Paging{Limit: 200}); ; {
		page, err := gateway.Skills(ctx, paging)
		if all = append(all, page.Items...); err != nil || page.Next == nil {
			return all, err
		}
		paging.Cursor = *page.Next
	}
}

func (g *Globals) skillsOfHome() ([]client.Skill, error) {
	dir, err := g.Home()
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(config.Options{Home: dir, Environ: os.Environ()})
	if err != nil {
		return nil, err
	}
	return client.SkillsOf(skills.NewRegistry(dir.Path("skills")), settings, dir), nil
}

func printSkills(p *printer, list []client.Skill) {
	if len(list) == 0 {
		p.line("No skills. Add one with `holdfast skills install` or `holdfast skills new`.")
		return
	}
	rows, notes := [][]string{{"NAME", "STATE", "DESCRIPTION"}}, []string{}
	for _, skill := range list {
		state := "ready"
		switch {
		case !skill.Loadable:
			state = "broken"
		case skill.Disabled:
			state = "off"
		case len(skill.Missing) > 0:
			state = "needs setup"
			notes = append(notes, fmt.Sprintf("%s lacks %s; run `holdfast skills setup %s`", skill.Name, strings.Join(skill.Missing, ", "), skill.Name))
		}
		rows, notes = append(rows, []string{skill.Name, state, oneLine(skill.Description, 70)}), append(notes, skill.Problems...)
	}
	if p.table(rows); len(notes) > 0 {
		p.line("\n%s", strings.Join(notes, "\n"))
	}
}

func newSkillCommand(g *Globals) *cobra.Command {
	cmd := &cobra.Command{Use: "new NAME", Short: "Start a skill", Args: oneArgument("the new skill's name")}
	description := cmd.Flags().String("description", "Say what this skill does, and when to use it.", "what it does, and when to use it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := g.Home()
		if err != nil {
			return err
		}
		folder, err := install.New(dir, args[0], *description)
		if err != nil {
			return err
		}
		return show(g, cmd, map[string]string{"name": args[0], "folder": folder}, func(p *printer) { p.line("Now edit %s.", filepath.Join(folder, "SKILL.md")) })
	}
	return cmd
}

// skillFolder takes a folder, its SKILL.md, or an installed skill's name.
func (g *Globals) skillFolder(name string) (string, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return name, nil
	} else if err == nil && strings.EqualFold(filepath.Base(name), "SKILL.md") {
		return filepath.Dir(name), nil
	}
	_, skill, err := g.skill(name)
	if err != nil {
		return "", fmt.Errorf("%s is not a folder, and %w", name, err)
	}
	return skill.Dir, nil
}

func validateSkillCommand(g *Globals) *cobra.Command {
	return &cobra.Command{Use: "validate NAME|FOLDER", Short: "Check a skill strictly", Args: oneArgument("a skill's name or folder"), RunE: func(cmd *cobra.Command, args []string) error {
		folder, err := g.skillFolder(args[0])
		if err != nil {
			return err
		}
		problems := append([]string{}, skills.Validate(folder)...)
		err = show(g, cmd, map[string]any{"valid": len(problems) == 0, "problems": problems}, func(p *printer) {
			p.line("%s", cmp.Or(strings.Join(problems, "\n"), "The skill is valid."))
		})
		if err == nil && len(problems) > 0 {
			return errors.New("the skill is not valid")
		}
		return err
	}}
}

func installSkillCommand(g *Globals) *cobra.Command {
	var request install.Request
	cmd := &cobra.Command{Use: "install FOLDER|GIT-URL", Short: "Copy a skill into the home, running none of its code", Args: oneArgument("a folder or a git URL")}
	cmd.Flags().StringVar(&request.Path, "path", "", "the skill's `folder` inside the source")
	cmd.Flags().StringVar(&request.Ref, "ref", "", "a branch or tag")
	cmd.Flags().StringVar(&request.Name, "name", "", "the name of its folder in the home")
	cmd.Flags().BoolVar(&request.Replace, "replace", false, "update a skill that is installed")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := g.Home()
		if err != nil {
			return err
		}
		settings, err := config.Load(config.Options{Home: dir, Environ: os.Environ()})
		if err != nil {
			return err
		}
		request.Source = args[0]
		done, err := install.Install(cmd.Context(), dir, request)
		if err != nil {
			return err
		}
		review := reviewOf(done.Skill, done.Skill.AllCredentials(settings), done.Version, done.Standing)
		return show(g, cmd, review, func(p *printer) {
			p.line("Installed %s.", done.Skill.Path)
			review.print(p)
			p.indented("", strings.Join(done.Skill.Problems, "\n"))
			p.line("To give it hosts, keys and programs: holdfast skills setup %s", done.Skill.Folder())
		})
	}
	return cmd
}

func removeSkillCommand(g *Globals) *cobra.Command {
	return &cobra.Command{Use: "remove NAME", Short: "Delete a skill's folder", Args: oneArgument("a skill's name"), RunE: func(cmd *cobra.Command, args []string) error {
		dir, skill, err := g.skill(args[0])
		if err == nil {
			err = install.Remove(dir, skill)
		}
		if err != nil {
			return err
		}
		return show(g, cmd, map[string]string{"removed": skill.Name}, func(p *printer) {
			p.line("Removed %s. Whatever the config and the vault hold for it is kept.", skill.Path)
		})
	}}
}
