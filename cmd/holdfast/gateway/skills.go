package gateway

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"holdfast/activities/guard/skilltrust"
	"holdfast/activities/sandbox/survey"
	"holdfast/internal/client"
	"holdfast/internal/intake"
	"holdfast/internal/skills/install"
	"holdfast/internal/skills/trust"
)

const maxSkillsInChat = 200

func (g *Gateway) wireSkills(context.Context) error {
	check := skilltrust.Check{Trust: trust.Store{Home: g.Home}}
	g.guard.AddCheck(check)
	g.store.OnStep(check.NoteWrites)
	g.intake.Passing = g.skillCommands
	g.intake.Register(intake.Command{Name: "skills", Args: "[words]", Help: "List the skills, with their commands and what they lack", Run: g.showSkills})

	g.every(2*time.Second, "list the skills", func(context.Context) error {
		g.skills.List() // So that a turn finds a recent list.
		return nil
	})
	surveys := &survey.Keeper{Boxes: g.tiers, Skills: g.skills, Config: g.currentConfig}
	g.everyOnWorkers(2*time.Second, "look for the programs that skills need", surveys.Update)
	g.everyOnce(time.Hour, "remove old copies of skills", func(context.Context) error {
		return errors.Join(check.Trust.Collect(time.Now()), install.CollectDrafts(g.Home))
	})
	return nil
}

func (g *Gateway) skillCommands() (commands []intake.Command) {
	settings := g.currentConfig()
	for _, skill := range g.skills.Recent() {
		if name := skill.Command(settings); name != "" {
			commands = append(commands, intake.Command{Name: name, Args: "[request]", Help: skill.Brief(100), Skill: skill.Folder(), Turn: func(sub *intake.Submission) {
				if skill.DispatchTool != "" {
					sub.Options.Skill = skill.Name
					return
				}
				sub.Message += fmt.Sprintf("\n\n[That is the command of the skill %q. Call activate_skill, then use it for this request.]", skill.Name)
			}})
		}
	}
	return commands
}

func (g *Gateway) listSkills() []client.Skill {
	return client.SkillsOf(g.skills, g.currentConfig(), g.Home)
}

func (g *Gateway) showSkills(_ context.Context, call intake.Invocation) (string, error) {
	settings, free := g.currentConfig(), map[string]bool{}
	for _, command := range g.intake.Commands() {
		free[command.Name] = command.Turn != nil
	}
	all := g.skills.RecentFor(call.Tx.Run().By())
	if call.Args != "" {
		all = g.skills.Search(settings, call.Tx.Run().By(), call.Args, maxSkillsInChat)
	}
	if len(all) == 0 {
		return "No skills found. Add one with `holdfast skills install` or `holdfast skills new`.", nil
	}
	// An author's text is set as code, so that it cannot be a link or a mention.
	code := func(text string) string {
		return "`" + strings.Join(strings.Fields(strings.ReplaceAll(text, "`", "'")), " ") + "`"
	}
	var lines []string
	for _, skill := range all[:min(len(all), maxSkillsInChat)] {
		name, about := skill.Name, code(skill.Brief(100))
		if command := skill.Command(settings); free[command] {
			name, free[command] = "/"+command, false
		}
		switch missing := g.skills.Missing(skill, settings); {
		case !skill.Loadable:
			about = "cannot be used: " + code(skill.Problems[0])
		case !skill.Entry(settings).IsEnabled():
			about = "switched off"
		case len(missing) > 0:
			about += ". It lacks " + code(strings.Join(missing, ", "))
		}
		lines = append(lines, "- "+code(name)+": "+about)
	}
	if more := len(all) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("And %d more; `/skills some words` searches them.", more))
	}
	return strings.Join(lines, "\n"), nil
}
