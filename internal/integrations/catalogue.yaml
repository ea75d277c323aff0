# What `holdfast integrations` offers. Each entry has one route:
#
#   provider    a model provider of that name
#   server      an entry for mcp_servers, with its package pinned. probe is a tool to call in the test.
#   toolkit     a Composio toolkit
#   config      settings of a built-in part, by dotted path. test names the gateway's test for it,
#               and each chat channel has one under its own name.
#   credential  an entry for web.credentials, from the inputs name, url, key, header and prefix
#
# ${name} stands for an input. A secret one is stored in the vault, and stands for its reference.
# path names the input that must be a whole path.

- category: chat
  entries:
    - name: telegram
      title: Telegram
      summary: Talk to the agent through a bot
      docs: docs/channels/telegram.md
      inputs:
        - {name: bot_token, prompt: The token from @BotFather, secret: true}
        - {name: base_url, prompt: The address of your own Bot API server, optional: true}
      config: {channels.telegram.enabled: true, channels.telegram.bot_token: "${bot_token}", channels.telegram.base_url: "${base_url}"}
      test: telegram
      next: Write to the bot, then give the code that it answers with to `holdfast channels approve`.
    - name: matrix
      title: Matrix
      summary: Talk to the agent at an account of its own, with encryption
      docs: docs/channels/matrix.md
      inputs:
        - {name: homeserver, prompt: The homeserver's address}
        - {name: user_id, prompt: "The agent's account, such as @agent:example.com"}
        - {name: password, prompt: Its password, secret: true}
      config:
        channels.matrix.enabled: true
        channels.matrix.homeserver: ${homeserver}
        channels.matrix.user_id: ${user_id}
        channels.matrix.password: ${password}
      test: matrix
      next: Start a direct chat with the account, then give the code that it answers with to `holdfast channels approve`.
    - name: slack
      title: Slack
      summary: Talk to the agent through an app in your workspace
      docs: docs/channels/slack.md
      inputs:
        - {name: bot_token, prompt: "The bot token, which starts with xoxb-", secret: true}
        - {name: app_token, prompt: "The app-level token, which starts with xapp-", secret: true}
      config: {channels.slack.enabled: true, channels.slack.bot_token: "${bot_token}", channels.slack.app_token: "${app_token}"}
      test: slack
      next: Write to the app, then give the code that it answers with to `holdfast channels approve`.
    - name: discord
      title: Discord
      summary: Talk to the agent through a bot
      docs: docs/channels/discord.md
      inputs:
        - {name: bot_token, prompt: The token from the application's Bot page, secret: true}
      config: {channels.discord.enabled: true, channels.discord.bot_token: "${bot_token}"}
      test: discord
      next: Write to the bot, then give the code that it answers with to `holdfast channels approve`.
    - name: whatsapp
      title: WhatsApp
      summary: Talk to the agent at a business number
      docs: docs/channels/whatsapp.md
      inputs:
        - {name: phone_number_id, prompt: The Phone number ID}
        - {name: access_token, prompt: A system user's token, secret: true}
        - {name: app_secret, prompt: The App secret, secret: true}
        - {name: verify_token, prompt: A verify token that you make up, secret: true}
      config:
        channels.whatsapp.enabled: true
        channels.whatsapp.phone_number_id: ${phone_number_id}
        channels.whatsapp.access_token: ${access_token}
        channels.whatsapp.app_secret: ${app_secret}
        channels.whatsapp.verify_token: ${verify_token}
      test: whatsapp
      next: Give Meta the public address of /channels/whatsapp/webhook with the verify token, and subscribe to messages.
    - name: imessage
      title: iMessage
      summary: Talk to the agent through Messages on this Mac
      docs: docs/channels/imessage.md
      inputs:
        - {name: senders, prompt: "The numbers or addresses that may write to it, with commas between them", list: true}
      config: {channels.imessage.enabled: true, channels.imessage.allowed_users: "${senders}"}
      test: imessage
      next: Write to the Mac's account, and let Holdfast control Messages when macOS asks.
    - name: email
      title: Email
      summary: Write to the agent at a mailbox of its own
      docs: docs/channels/email.md
      inputs:
        - {name: email, prompt: The agent's mail address}
        - {name: password, prompt: An app password, secret: true}
        - {name: senders, prompt: "The addresses that may write to it, with commas between them", list: true}
        - {name: imap, prompt: The IMAP server, optional: true}
        - {name: smtp, prompt: The SMTP server, optional: true}
      config:
        channels.email.enabled: true
        channels.email.address: ${email}
        channels.email.password: ${password}
        channels.email.imap: ${imap}
        channels.email.smtp: ${smtp}
        channels.email.allowed_users: ${senders}
      test: email
    - {name: slack-workspace, title: Slack workspace, summary: "Search and post in Slack with your own account", toolkit: slack}

- category: models
  entries:
    - {name: anthropic, title: Anthropic, summary: "Claude models", provider: hosted}
    - {name: openai, title: OpenAI, summary: "GPT models", provider: hosted}
    - {name: openrouter, title: OpenRouter, summary: "Many makers' models behind one key", provider: hosted}
    - {name: gemini, title: Google Gemini, summary: "Gemini models", provider: hosted}
    - {name: azure, title: Azure OpenAI, summary: "Models deployed in your Azure resource", provider: own-address}
    - {name: bedrock, title: Amazon Bedrock, summary: "Models in your AWS region", provider: own-address}
    - {name: groq, title: Groq, summary: "Hosted open models", provider: hosted}
    - {name: mistral, title: Mistral, summary: "Mistral models", provider: hosted}
    - {name: xai, title: xAI, summary: "Grok models", provider: hosted}
    - {name: deepseek, title: DeepSeek, summary: "DeepSeek models", provider: hosted}
    - {name: together, title: Together AI, summary: "Hosted open models", provider: hosted}
    - {name: fireworks, title: Fireworks AI, summary: "Hosted open models", provider: hosted}
    - {name: perplexity, title: Perplexity, summary: "Models that search the web", provider: hosted}
    - {name: cohere, title: Cohere, summary: "Command models", provider: hosted}
    - {name: venice, title: Venice, summary: "Hosted open models", provider: hosted}
    - {name: vercel, title: Vercel AI Gateway, summary: "Many makers' models behind one key", provider: hosted}
    - {name: cloudflare, title: Cloudflare AI Gateway, summary: "Models behind your gateway", provider: own-address}
    - {name: moonshot, title: Moonshot, summary: "Kimi models", provider: hosted}
    - {name: minimax, title: MiniMax, summary: "MiniMax models", provider: hosted}
    - {name: synthetic, title: Synthetic, summary: "Hosted open models", provider: hosted}
    - {name: opencode, title: OpenCode Zen, summary: "Models picked for coding", provider: hosted}
    - {name: zai, title: Z.AI, summary: "GLM models", provider: hosted}
    - {name: glm, title: Zhipu, summary: "GLM models, from China", provider: hosted}
    - {name: qianfan, title: Baidu Qianfan, summary: "ERNIE and other models", provider: hosted}
    - {name: ollama, title: Ollama, summary: "Models on your own machine", provider: self-hosted}
    - {name: lmstudio, title: LM Studio, summary: "Models on your own machine", provider: self-hosted}
    - {name: llamacpp, title: llama.cpp, summary: "A model on your own machine", provider: self-hosted}
    - {name: vllm, title: vLLM, summary: "Models on your own server", provider: self-hosted}

- category: mail and calendar
  entries:
    - name: imap
      title: IMAP and SMTP
      summary: Any mailbox
      docs: docs/accounts.md
      inputs:
        - {name: email, prompt: The mail address}
        - {name: password, prompt: An app password, secret: true}
        - {name: imap, prompt: The IMAP server}
        - {name: smtp, prompt: The SMTP server}
      config:
        accounts.imap.enabled: true
        accounts.imap.address: ${email}
        accounts.imap.password: ${password}
        accounts.imap.imap: ${imap}
        accounts.imap.smtp: ${smtp}
      test: account
    - name: fastmail
      title: Fastmail
      summary: Mail and calendar
      docs: docs/accounts.md
      inputs:
        - {name: email, prompt: The mail address}
        - {name: password, prompt: An app password, secret: true}
      config:
        accounts.fastmail.enabled: true
        accounts.fastmail.address: ${email}
        accounts.fastmail.password: ${password}
        accounts.fastmail.provider: fastmail
      test: account
    - name: icloud
      title: iCloud
      summary: Mail and calendar
      docs: docs/accounts.md
      inputs:
        - {name: email, prompt: The mail address}
        - {name: password, prompt: An app password, secret: true}
      config:
        accounts.icloud.enabled: true
        accounts.icloud.address: ${email}
        accounts.icloud.password: ${password}
        accounts.icloud.provider: icloud
      test: account
    - name: gmail-imap
      title: Gmail over IMAP
      summary: Gmail with an app password, and no third party
      docs: docs/accounts.md
      inputs:
        - {name: email, prompt: The mail address}
        - {name: password, prompt: An app password, secret: true}
      config:
        accounts.gmail-imap.enabled: true
        accounts.gmail-imap.address: ${email}
        accounts.gmail-imap.password: ${password}
        accounts.gmail-imap.provider: gmail
      test: account
    - name: caldav
      title: CalDAV
      summary: A calendar server, such as Nextcloud or Radicale
      docs: docs/accounts.md
      inputs:
        - {name: url, prompt: Its CalDAV address}
        - {name: username, prompt: Your user name}
        - {name: password, prompt: An app password, secret: true}
      config:
        accounts.caldav.enabled: true
        accounts.caldav.caldav: ${url}
        accounts.caldav.username: ${username}
        accounts.caldav.password: ${password}
      test: account
    - name: ics
      title: iCalendar feed
      summary: A published calendar
      docs: docs/accounts.md
      inputs:
        - {name: url, prompt: The address of the .ics file, secret: true}
      config:
        accounts.ics.enabled: true
        accounts.ics.ics: ${url}
      test: account
    - {name: gmail, title: Gmail, summary: "Mail, drafts and labels", toolkit: gmail}
    - {name: outlook, title: Outlook, summary: "Microsoft mail and calendar", toolkit: outlook}
    - {name: google-calendar, title: Google Calendar, summary: "Events and free time", toolkit: googlecalendar}
    - {name: calendly, title: Calendly, summary: "Booking links and booked meetings", toolkit: calendly}
    - {name: google-meet, title: Google Meet, summary: "Meetings and their records", toolkit: googlemeet}
    - {name: microsoft-teams, title: Microsoft Teams, summary: "Chats, channels and meetings", toolkit: microsoft_teams}

- category: notes and files
  entries:
    - name: filesystem
      title: Filesystem
      summary: Files in one folder of the gateway's machine
      docs: https://github.com/modelcontextprotocol/servers/tree/main/src/filesystem
      needs: [npx]
      node: 18
      inputs:
        - {name: folder, prompt: The whole path of the folder}
      path: folder
      server: {command: npx, args: [-y, "@modelcontextprotocol/server-filesystem@2026.8.31", "${folder}"]}
      probe: list_allowed_directories
    - name: knowledge-graph
      title: Knowledge graph
      summary: Entities and their relations, in a local file
      docs: https://github.com/modelcontextprotocol/servers/tree/main/src/memory
      needs: [npx]
      node: 18
      inputs:
        - {name: file, prompt: The whole path of the .jsonl file to keep them in}
      path: file
      server: {command: npx, args: [-y, "@modelcontextprotocol/server-memory@2026.8.31"], env: {MEMORY_FILE_PATH: "${file}"}}
      probe: read_graph
    - name: notion
      title: Notion
      summary: Pages, databases and comments
      docs: https://github.com/makenotion/notion-mcp-server
      needs: [npx]
      node: 18
      inputs:
        - {name: token, prompt: The secret of an internal integration, secret: true}
      server: {command: npx, args: [-y, "@notionhq/notion-mcp-server@2.5.2"], env: {NOTION_TOKEN: "${token}"}}
      probe: API-get-self
    - {name: google-drive, title: Google Drive, summary: "Files, folders and sharing", toolkit: googledrive}
    - {name: google-docs, title: Google Docs, summary: "Documents", toolkit: googledocs}
    - {name: google-sheets, title: Google Sheets, summary: "Spreadsheets", toolkit: googlesheets}
    - {name: onedrive, title: OneDrive, summary: "Files and folders", toolkit: one_drive}
    - {name: dropbox, title: Dropbox, summary: "Files and folders", toolkit: dropbox}
    - {name: confluence, title: Confluence, summary: "Spaces and pages", toolkit: confluence}
    - {name: airtable, title: Airtable, summary: "Bases and records", toolkit: airtable}
    - {name: coda, title: Coda, summary: "Docs and tables", toolkit: coda}
    - {name: docusign, title: DocuSign, summary: "Envelopes and signatures", toolkit: docusign}

- category: tasks
  entries:
    - {name: linear, title: Linear, summary: "Issues and projects", toolkit: linear}
    - {name: jira, title: Jira, summary: "Issues, boards and sprints", toolkit: jira}
    - {name: trello, title: Trello, summary: "Boards and cards", toolkit: trello}
    - {name: asana, title: Asana, summary: "Tasks and projects", toolkit: asana}
    - {name: clickup, title: ClickUp, summary: "Tasks and lists", toolkit: clickup}
    - {name: monday, title: monday.com, summary: "Boards and items", toolkit: monday}
    - {name: google-tasks, title: Google Tasks, summary: "To-do lists", toolkit: googletasks}

- category: development
  entries:
    - name: github
      title: GitHub
      summary: Repositories, issues and pull requests
      docs: https://github.com/github/github-mcp-server
      inputs:
        - {name: token, prompt: A personal access token, secret: true}
      server: {url: "https://api.githubcopilot.com/mcp/", token: "${token}"}
      probe: get_me
    - name: git
      title: Git
      summary: A repository on the gateway's machine
      docs: https://github.com/modelcontextprotocol/servers/tree/main/src/git
      needs: [uvx, git]
      inputs:
        - {name: folder, prompt: The whole path of the repository}
      path: folder
      server: {command: uvx, args: [mcp-server-git==2026.10.19, --repository, "${folder}"]}
    - name: context7
      title: Context7
      summary: Current documentation of libraries
      docs: https://github.com/upstash/context7
      inputs:
        - {name: api_key, prompt: An API key for higher limits, secret: true, optional: true}
      server: {url: "https://mcp.context7.com/mcp", token: "${api_key}"}
    - name: supabase
      title: Supabase
      summary: Projects, tables and SQL
      docs: https://github.com/supabase-community/supabase-mcp
      server: {url: "https://mcp.supabase.com/mcp"}
    - name: mongodb
      title: MongoDB
      summary: Collections and queries, without writes
      docs: https://github.com/mongodb-js/mongodb-mcp-server
      needs: [npx]
      node: 20
      inputs:
        - {name: connection, prompt: The connection string, secret: true}
      server:
        command: npx
        args: [-y, mongodb-mcp-server@3.3.0, --readOnly]
        env: {MDB_MCP_CONNECTION_STRING: "${connection}", MDB_MCP_TELEMETRY: disabled}
    - name: heroku
      title: Heroku
      summary: Apps, dynos and logs
      docs: https://github.com/heroku/heroku-mcp-server
      needs: [npx, heroku]
      node: 20
      inputs:
        - {name: api_key, prompt: An authorization token, secret: true}
      server: {command: npx, args: [-y, "@heroku/mcp-server@1.2.8"], env: {HEROKU_API_KEY: "${api_key}"}}
      probe: list_apps
    - {name: bitbucket, title: Bitbucket, summary: "Repositories and pull requests", toolkit: bitbucket}
    - {name: sentry, title: Sentry, summary: "Errors and releases", toolkit: sentry}
    - {name: neon, title: Neon, summary: "PostgreSQL projects and branches", toolkit: neon}
    - {name: posthog, title: PostHog, summary: "Product analytics", toolkit: posthog}
    - {name: bigquery, title: Google BigQuery, summary: "Data sets and queries", toolkit: googlebigquery}
    - {name: figma, title: Figma, summary: "Design files and comments", toolkit: figma}

- category: business
  entries:
    - name: stripe
      title: Stripe
      summary: Customers, payments and invoices
      docs: https://docs.stripe.com/mcp
      server: {url: "https://mcp.stripe.com", sensitive: true}
    - {name: hubspot, title: HubSpot, summary: "Contacts and deals", toolkit: hubspot}
    - {name: salesforce, title: Salesforce, summary: "Accounts, leads and opportunities", toolkit: salesforce}
    - {name: shopify, title: Shopify, summary: "Products and orders", toolkit: shopify}
    - {name: mailchimp, title: Mailchimp, summary: "Audiences and campaigns", toolkit: mailchimp}
    - {name: freshdesk, title: Freshdesk, summary: "Support tickets", toolkit: freshdesk}

- category: social and media
  entries:
    - {name: twitter, title: X (Twitter), summary: "Posts and timelines", toolkit: twitter}
    - {name: reddit, title: Reddit, summary: "Posts and comments", toolkit: reddit}
    - {name: linkedin, title: LinkedIn, summary: "Posts and your profile", toolkit: linkedin}
    - {name: youtube, title: YouTube, summary: "Videos, playlists and captions", toolkit: youtube}
    - {name: spotify, title: Spotify, summary: "Playlists and playback", toolkit: spotify}
    - {name: giphy, title: GIPHY, summary: "Search for GIFs", toolkit: giphy}
    - {name: elevenlabs, title: ElevenLabs, summary: "Speech from text", toolkit: elevenlabs}

- category: home
  entries:
    - name: home-assistant
      title: Home Assistant
      summary: "Your devices, once its MCP server is switched on"
      docs: https://www.home-assistant.io/integrations/mcp_server
      inputs:
        - {name: address, prompt: Its address without a slash at the end, default: "http://homeassistant.local:8123"}
        - {name: token, prompt: An administrator's long-lived access token, secret: true}
      server: {url: "${address}/api/mcp", token: "${token}"}
    - {name: google-maps, title: Google Maps, summary: "Places and routes", toolkit: google_maps}

- category: web
  entries:
    - name: web-fetch
      title: Web pages
      summary: Pages as Markdown
      docs: docs/web.md
      inputs:
        - {name: url, prompt: A page to test with, default: "https://example.com"}
      test: fetch
    - name: http-api
      title: HTTP API
      summary: Any API that takes a key, called with http_request
      docs: docs/web.md
      inputs:
        - {name: name, prompt: A name for the credential}
        - {name: url, prompt: "An address to test with GET, whose host alone gets the key"}
        - {name: key, prompt: The key or token, secret: true}
        - {name: header, prompt: "Its header, if it is no bearer token", optional: true}
        - {name: prefix, prompt: A word that goes before it there, optional: true}
      credential: true
      test: request
    - name: browser
      title: Browser
      summary: Chromium, for sites that need clicks and forms
      docs: docs/browser.md
      inputs:
        - {name: domains, prompt: "The domains that it may visit, with commas between them", list: true}
      config: {browser.allowed_domains: "${domains}"}
      test: browser
    - name: brave
      title: Brave Search
      summary: Web search
      docs: docs/web.md
      inputs:
        - {name: api_key, prompt: The API key, secret: true}
        - {name: base_url, prompt: The API's address, default: "https://api.search.brave.com"}
      config: {web.search.provider: brave, web.search.base_url: "${base_url}", web.search.api_key: "${api_key}"}
      test: search
    - name: tavily
      title: Tavily
      summary: Web search
      docs: docs/web.md
      inputs:
        - {name: api_key, prompt: The API key, secret: true}
        - {name: base_url, prompt: The API's address, default: "https://api.tavily.com"}
      config: {web.search.provider: tavily, web.search.base_url: "${base_url}", web.search.api_key: "${api_key}"}
      test: search
    - name: searxng
      title: SearXNG
      summary: Web search on your own server
      docs: docs/web.md
      inputs:
        - {name: base_url, prompt: Its address}
      config: {web.search.provider: searxng, web.search.base_url: "${base_url}"}
      test: search
    - name: firecrawl
      title: Firecrawl
      summary: Scraping and crawling of sites
      docs: https://github.com/firecrawl/firecrawl-mcp-server
      inputs:
        - {name: api_key, prompt: An API key for the full set of tools, secret: true, optional: true}
      server: {url: "https://mcp.firecrawl.dev/v2/mcp", token: "${api_key}"}
    - {name: exa, title: Exa, summary: "Search by meaning", toolkit: exa}
