version: "2"
sql:
  - engine: postgresql
    schema: db/migrations
    queries: db/queries
    gen:
      go:
        package: dbgen
        out: db/dbgen
        sql_package: pgx/v5
        emit_pointers_for_null_types: true
        query_parameter_limit: 3
        overrides:
          - {db_type: timestamptz, go_type: time.Time}
          - {db_type: timestamptz, nullable: true, go_type: {import: time, type: Time, pointer: true}}
          - {db_type: pg_catalog.int4, go_type: {type: int}}
          - {column: run.id, go_type: holdfast/internal/domain.RunID}
          - {column: "*.run_id", go_type: holdfast/internal/domain.RunID}
          - {column: principal.settings, go_type: holdfast/internal/domain.UserSettings}
          - {column: device.claim, go_type: holdfast/internal/domain.DeviceClaim}
          - {column: conversation_setting.settings, go_type: holdfast/internal/domain.Settings}
          - {column: run.kind, go_type: holdfast/internal/domain.RunKind}
          - {column: run.origin, go_type: holdfast/internal/domain.Origin}
          - {column: run.state, go_type: holdfast/internal/domain.RunState}
          - {column: run.options, go_type: holdfast/internal/domain.RunOptions}
          - {column: run.partial, go_type: holdfast/internal/domain.Partial}
          - {column: step.type, go_type: holdfast/internal/domain.StepType}
          - {column: message.audience, go_type: holdfast/internal/domain.Audience}
          - {column: effect.outcome, go_type: holdfast/internal/domain.Outcome}
          - {column: approval.state, go_type: holdfast/internal/domain.ApprovalState}
          - {column: approval.question, go_type: holdfast/internal/domain.Question}
          - {column: approval.decision, go_type: holdfast/internal/domain.Decision}
          - {column: delivery.kind, go_type: holdfast/internal/domain.DeliveryKind}
          - {column: delivery.state, go_type: holdfast/internal/domain.DeliveryState}
          - {column: "channel_*.target", go_type: holdfast/internal/domain.Target}
          - {column: delivery.target, go_type: holdfast/internal/domain.Target}
          - {column: conversation_label.kind, go_type: holdfast/internal/domain.LabelKind}
          - {column: guard_grant.terms, go_type: holdfast/internal/domain.Terms}
          - {column: space.plan, go_type: holdfast/internal/domain.SpacePlan}
          - {column: node.offer, go_type: holdfast/internal/domain.NodeOffer}
          - {column: node_call.request, go_type: holdfast/internal/domain.NodeRequest}
          - {column: node_call.result, go_type: holdfast/internal/domain.NodeResult}
          - {column: node_call.state, go_type: holdfast/internal/domain.NodeCallState}
          - {column: job.spec, go_type: holdfast/internal/domain.JobSpec}
          - {column: job_firing.cause, go_type: holdfast/internal/domain.FiringCause}
          - {column: job_firing.outcome, go_type: holdfast/internal/domain.FiringOutcome}
