package browser

import (
	"context"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"
)

// keepOneTab closes every other window as it opens, and refuses downloads. A window
// that stayed would load without limit, and its dialogs would block the tab.
func (s *session) keepOneTab(browser *chromedp.Browser, spawn func(func())) error {
	opened, stopOpened := browser.Subscribe("Target.targetCreated")
	downloads, stopDownloads := browser.Subscribe("Browser.downloadWillBegin")
	context.AfterFunc(s.tab, func() { stopOpened(); stopDownloads() })
	spawn(func() {
		for event := range opened {
			target := gjson.GetBytes(event, "targetInfo")
			if id := target.Get("targetId").String(); target.Get("type").String() == "page" && !s.isTop(id) {
				// It may have closed by itself.
				_ = browser.Call(s.tab, "Target.closeTarget", object{"targetId": id}, nil)
			}
		}
	})
	spawn(func() {
		for event := range downloads {
			s.log.note("A download was refused, since the browser saves no files. Its address: " + gjson.GetBytes(event, "url").String())
		}
	})
	return browser.Call(s.tab, "Browser.setDownloadBehavior", object{"behavior": "deny", "eventsEnabled": true}, nil)
}
