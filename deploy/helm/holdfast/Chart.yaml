apiVersion: v2
name: holdfast
description: A self-hosted personal AI agent on durable workflows
type: application
version: 0.1.0
kubeVersion: ">=1.29.0-0"
