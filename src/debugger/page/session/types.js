// The replies of `/overview`, `/rows`, `/step` and `/seek`. `src/debugger/page_views/` makes them and explains each field.

/** @typedef {"agent" | "tools" | "user" | null} Activity */
/** @typedef {"good" | "quiet" | "live" | "warn" | "bad"} Tone */
/** @typedef {{name: string, text: string}} Line */
/** @typedef {{added: number, removed: number}} LineCount */
/** @typedef {{reasoning?: string, confidence?: number, chosen?: string, alternatives: string[], evidence: string[]}} Decision */

/**
 * @typedef {object} Session
 * @property {string} id
 * @property {string} source
 * @property {string} agent_name
 * @property {string} framework
 * @property {string | null} title
 * @property {string} status
 * @property {string | null} started_at Null if its source has no times.
 * @property {{host?: unknown}} config
 */

/**
 * @typedef {object} Overview
 * @property {Session} session
 * @property {number} revision
 * @property {{turn: number, sessions: string[]} | null} parent
 * @property {{step: string, sentence: string} | null} at_work
 * @property {{turns: number}} totals
 * @property {Line[]} lines
 * @property {Line[]} warnings
 * @property {Finding[]} findings
 * @property {string} findings_version
 * @property {number} finding_count
 * @property {string | null} busy
 * @property {{activity: Activity, percent: string}[]} shares
 * @property {{columns: number, runs: {activity: Activity, from: number, to: number}[], failures: number[]}} strip
 */

/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string} message
 * @property {string} severity
 * @property {Tone} tone
 * @property {string | null} waste
 * @property {string} advice
 * @property {string} step
 * @property {{message: string, step: StepLabel}[]} causes
 * @property {string | null} failure_event
 */

/**
 * @typedef {object} StepLabel
 * @property {string} id
 * @property {number} index
 * @property {string} kind
 * @property {string} [tool_kind]
 * @property {string} name
 * @property {string} title
 * @property {Activity} activity
 * @property {string} outcome
 * @property {{text: string, tone: Tone}} [badge]
 * @property {string} lasted
 * @property {string} spend
 */

/**
 * @typedef {object} RowFields
 * @property {string[]} events
 * @property {number} last_record
 * @property {number} depth
 * @property {number | null} turn
 * @property {number | null} parent
 * @property {string | null} holder
 * @property {number | null} start_ms
 * @property {string | null} at
 * @property {number} position
 * @property {{activity: Activity, from: number, to: number}[]} bars
 * @property {boolean} is_failure
 * @property {boolean} is_match
 * @property {boolean} names_files
 * @property {boolean} [is_routine]
 * @property {boolean} [repeats_history]
 * @property {{is_folded: boolean, is_run: boolean, last: number}} [fold]
 * @property {string} [problem]
 * @property {number} [exit_code]
 * @property {LineCount} [lines]
 * @property {Decision} [decision]
 * @property {string} [subagent]
 * @property {string} [usage]
 */
/** @typedef {StepLabel & RowFields} Row */

/**
 * @typedef {object} RowWindow
 * @property {Row | null} cursor
 * @property {Row[]} rows
 * @property {Row[]} ancestors
 * @property {boolean} has_earlier
 * @property {boolean} has_later
 * @property {number} steps
 * @property {number | null} matches
 * @property {boolean} matches_are_partial
 */

/**
 * @typedef {object} StateAtStep
 * @property {Line[]} figures
 * @property {string[]} brief
 * @property {string | null} mode
 * @property {number} tool_calls
 * @property {number} failures
 * @property {string | null} remedy
 * @property {{text: string, status: string}[] | null} plan
 * @property {{path: string, lines: LineCount | null, step: string}[]} files
 * @property {number} file_count
 * @property {number | null} snapshot
 * @property {{peak: number, columns: {used: number, is_later: boolean}[]} | null} context_chart
 */

/**
 * @typedef {object} CallChart
 * @property {string} caption
 * @property {boolean} has_split
 * @property {number} peak
 * @property {{step: string, input: number, cached: number | null, is_jump: boolean, text: string}[]} columns
 * @property {{step: string, text: string} | null} jump
 */

/** @typedef {{step: string, name: string, tone: Tone, verdict: Line[], chart: CallChart | null}} TurnSummary */

/**
 * @typedef {object} StepDetail
 * @property {Row} row
 * @property {StateAtStep} state
 * @property {TurnSummary | null} turn
 * @property {Finding[]} findings
 * @property {string | null} failure_event
 * @property {Line[]} figures
 * @property {string[]} answers
 * @property {string[]} call_events
 * @property {{title: string, figure: "lasted" | "spend" | null, steps: StepLabel[]}[]} lists
 * @property {number} seen_changes
 * @property {boolean} is_checkpoint
 * @property {string | null} checkpoint
 * @property {{first: number, last: number | null} | null} records
 * @property {{cause: number, steps: number[]} | null} trail
 * @property {{steps: {row: Row, findings: string[]}[], count: number} | null} inner
 */

export {};
