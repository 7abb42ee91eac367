-- What the migrations make of an empty SQLite database. After adding one, migrate a home, and
-- replace all that follows with the output of: sqlite3 runband.db '.schema --nosys'
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
CREATE TABLE api_keys (
	id TEXT NOT NULL,
	project TEXT NOT NULL,
	name TEXT NOT NULL,
	scope TEXT NOT NULL,
	hash TEXT NOT NULL,
	created_at DOUBLE NOT NULL,
	revoked_at DOUBLE,
	CONSTRAINT pk_api_keys PRIMARY KEY (id),
	CONSTRAINT uq_api_keys_hash UNIQUE (hash)
);
CREATE TABLE jobs (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	id TEXT NOT NULL,
	project TEXT NOT NULL,
	name TEXT NOT NULL,
	track BOOLEAN NOT NULL,
	queue TEXT NOT NULL,
	served BOOLEAN NOT NULL,
	status TEXT NOT NULL,
	reason TEXT,
	retrying BOOLEAN NOT NULL,
	created_at DOUBLE NOT NULL,
	finished_at DOUBLE,
	item_count INTEGER NOT NULL,
	trial_count BIGINT NOT NULL,
	purged BOOLEAN NOT NULL,
	made_by TEXT,
	idempotency_key TEXT,
	request_digest TEXT, owner BIGINT, reason_code TEXT, reason_field TEXT, waiting_since DOUBLE, identities TEXT, budget_version INTEGER, task_count INTEGER, suite INTEGER, task TEXT, weight DOUBLE,
	CONSTRAINT uq_jobs_id UNIQUE (id),
	CONSTRAINT uq_jobs_project_idempotency_key UNIQUE (project, idempotency_key)
);
CREATE INDEX ix_jobs_project_name ON jobs (project, name);
CREATE INDEX ix_jobs_status ON jobs (status);
CREATE TABLE uploads (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	project TEXT NOT NULL,
	id TEXT,
	filename TEXT NOT NULL,
	summary TEXT NOT NULL,
	created_at DOUBLE NOT NULL,
	CONSTRAINT uq_uploads_project_id UNIQUE (project, id)
);
CREATE TABLE workers (
	id TEXT NOT NULL,
	queue TEXT NOT NULL,
	deadline DOUBLE NOT NULL,
	CONSTRAINT pk_workers PRIMARY KEY (id, queue)
);
CREATE TABLE budgets (
	job INTEGER NOT NULL,
	unit TEXT NOT NULL,
	ceiling DOUBLE NOT NULL,
	drawn DOUBLE NOT NULL,
	lacking DOUBLE, since_version INTEGER, used_before DOUBLE, next_call DOUBLE,
	CONSTRAINT pk_budgets PRIMARY KEY (job, unit),
	CONSTRAINT fk_budgets_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE TABLE calls (
	job INTEGER NOT NULL,
	position INTEGER NOT NULL,
	variant SMALLINT NOT NULL,
	run SMALLINT NOT NULL,
	place TEXT NOT NULL,
	digest BLOB NOT NULL,
	origin TEXT NOT NULL,
	failed BOOLEAN NOT NULL,
	reused BOOLEAN NOT NULL,
	input_tokens BIGINT,
	output_tokens BIGINT,
	cost_usd DOUBLE,
	content TEXT NOT NULL, kind TEXT, probe TEXT, model_version TEXT,
	CONSTRAINT pk_calls PRIMARY KEY (job, position, variant, run, place),
	CONSTRAINT fk_calls_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE INDEX ix_calls_digest ON calls (digest);
CREATE TABLE documents (
	job INTEGER NOT NULL,
	definition TEXT NOT NULL,
	report TEXT,
	CONSTRAINT pk_documents PRIMARY KEY (job),
	CONSTRAINT fk_documents_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE TABLE example_pools (
	job INTEGER NOT NULL,
	pool TEXT NOT NULL,
	examples TEXT NOT NULL,
	CONSTRAINT pk_example_pools PRIMARY KEY (job, pool),
	CONSTRAINT fk_example_pools_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE TABLE items (
	job INTEGER NOT NULL,
	position INTEGER NOT NULL,
	id TEXT NOT NULL,
	cluster BIGINT NOT NULL,
	fingerprint BIGINT NOT NULL,
	slices TEXT,
	content TEXT NOT NULL,
	CONSTRAINT pk_items PRIMARY KEY (job, position),
	CONSTRAINT fk_items_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE TABLE shards (
	job INTEGER NOT NULL,
	number INTEGER NOT NULL,
	start INTEGER NOT NULL,
	stop INTEGER NOT NULL,
	state TEXT NOT NULL,
	fence INTEGER NOT NULL,
	trials_done INTEGER NOT NULL,
	launched BOOLEAN NOT NULL,
	deadline DOUBLE,
	deaths INTEGER NOT NULL, not_before DOUBLE,
	CONSTRAINT pk_shards PRIMARY KEY (job, number),
	CONSTRAINT fk_shards_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE INDEX ix_shards_state_job_number ON shards (state, job, number);
CREATE TABLE tags (
	job INTEGER NOT NULL,
	tag TEXT NOT NULL,
	CONSTRAINT pk_tags PRIMARY KEY (job, tag),
	CONSTRAINT fk_tags_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE INDEX ix_tags_tag ON tags (tag);
CREATE TABLE trials (
	job INTEGER NOT NULL,
	position INTEGER NOT NULL,
	variant SMALLINT NOT NULL,
	run SMALLINT NOT NULL,
	outcome TEXT NOT NULL,
	rule TEXT,
	calls INTEGER NOT NULL,
	input_tokens BIGINT,
	output_tokens BIGINT,
	cost_usd DOUBLE,
	spent_usd DOUBLE,
	detail TEXT,
	answer TEXT, probe_failed BOOLEAN, seconds DOUBLE, target_class SMALLINT, answer_class SMALLINT, fields_right DOUBLE,
	CONSTRAINT pk_trials PRIMARY KEY (job, position, variant, run),
	CONSTRAINT fk_trials_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE TABLE upload_chunks (
	upload INTEGER NOT NULL,
	number INTEGER NOT NULL,
	data BLOB NOT NULL,
	CONSTRAINT pk_upload_chunks PRIMARY KEY (upload, number),
	CONSTRAINT fk_upload_chunks_upload FOREIGN KEY(upload) REFERENCES uploads ("key") ON DELETE CASCADE
);
CREATE TABLE summaries (
	job INTEGER NOT NULL,
	summary TEXT NOT NULL,
	CONSTRAINT pk_summaries PRIMARY KEY (job),
	CONSTRAINT fk_summaries_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE TABLE schedules (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	project TEXT NOT NULL,
	name TEXT NOT NULL,
	cron TEXT NOT NULL,
	timezone TEXT NOT NULL,
	webhook TEXT,
	min_accuracy DOUBLE,
	max_cost_per_correct_usd DOUBLE,
	made_by TEXT,
	next_at DOUBLE NOT NULL,
	claimed_until DOUBLE NOT NULL,
	owed_at DOUBLE NOT NULL,
	succeeded_at DOUBLE,
	baseline INTEGER,
	marks TEXT NOT NULL,
	problem TEXT,
	alarmed BOOLEAN NOT NULL,
	document TEXT NOT NULL, paused_at DOUBLE,
	CONSTRAINT fk_schedules_baseline FOREIGN KEY(baseline) REFERENCES jobs ("key"),
	CONSTRAINT uq_schedules_project_name UNIQUE (project, name)
);
CREATE TABLE schedule_runs (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	schedule INTEGER NOT NULL,
	job INTEGER,
	due_at DOUBLE,
	created_at DOUBLE NOT NULL,
	regressed BOOLEAN,
	problem TEXT,
	finding TEXT, items_judged INTEGER, warning TEXT, verdicts TEXT, alarmed BOOLEAN, settled BOOLEAN,
	CONSTRAINT fk_schedule_runs_schedule FOREIGN KEY(schedule) REFERENCES schedules ("key") ON DELETE CASCADE,
	CONSTRAINT fk_schedule_runs_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE,
	CONSTRAINT uq_schedule_runs_job UNIQUE (job)
);
CREATE INDEX ix_schedule_runs_schedule_key ON schedule_runs (schedule, "key");
CREATE TABLE notices (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	schedule INTEGER NOT NULL,
	webhook TEXT NOT NULL,
	notice TEXT NOT NULL,
	attempts INTEGER NOT NULL,
	next_at DOUBLE,
	error TEXT,
	CONSTRAINT fk_notices_schedule FOREIGN KEY(schedule) REFERENCES schedules ("key") ON DELETE CASCADE
);
CREATE INDEX ix_notices_schedule_key ON notices (schedule, "key");
CREATE TABLE meters (
	"key" INTEGER NOT NULL,
	project TEXT NOT NULL,
	month TEXT NOT NULL,
	model TEXT NOT NULL,
	ok BIGINT NOT NULL,
	rate_limited BIGINT NOT NULL,
	error BIGINT NOT NULL,
	priced BIGINT NOT NULL,
	nanodollars BIGINT NOT NULL,
	input_tokens BIGINT NOT NULL,
	output_tokens BIGINT NOT NULL,
	microseconds BIGINT NOT NULL,
	up_to_100_ms BIGINT NOT NULL,
	up_to_250_ms BIGINT NOT NULL,
	up_to_500_ms BIGINT NOT NULL,
	up_to_1000_ms BIGINT NOT NULL,
	up_to_2500_ms BIGINT NOT NULL,
	up_to_5000_ms BIGINT NOT NULL,
	up_to_10000_ms BIGINT NOT NULL,
	up_to_30000_ms BIGINT NOT NULL,
	up_to_60000_ms BIGINT NOT NULL,
	up_to_120000_ms BIGINT NOT NULL,
	up_to_300000_ms BIGINT NOT NULL,
	slower BIGINT NOT NULL, evaluation TEXT, unconfirmed_nanodollars BIGINT DEFAULT '0' NOT NULL,
	CONSTRAINT pk_meters PRIMARY KEY ("key")
);
CREATE INDEX ix_meters_project_month_model ON meters (project, month, model);
CREATE TABLE sessions (
	hash TEXT NOT NULL,
	"key" TEXT,
	seal TEXT,
	deadline DOUBLE NOT NULL,
	CONSTRAINT pk_sessions PRIMARY KEY (hash),
	CONSTRAINT fk_sessions_key FOREIGN KEY("key") REFERENCES api_keys (id) ON DELETE CASCADE
);
CREATE TABLE exports (
	project TEXT NOT NULL,
	question BIGINT NOT NULL,
	job_id TEXT NOT NULL,
	exported_at DOUBLE NOT NULL,
	CONSTRAINT pk_exports PRIMARY KEY (project, question)
);
CREATE TRIGGER fill_calls_0003 AFTER INSERT ON calls FOR EACH ROW WHEN (NEW.kind IS NULL) BEGIN UPDATE calls SET
        kind = CASE WHEN place LIKE 'tool.%' THEN 'tool'
            WHEN place LIKE 'judge.%' THEN 'grading' ELSE 'call' END,
        probe = CASE WHEN place LIKE 'probe.faithfulness.%' OR place LIKE 'judge.probe.faithfulness.%' THEN 'faithfulness' WHEN place LIKE 'probe.hint.%' OR place LIKE 'judge.probe.hint.%' THEN 'hint' WHEN place LIKE 'probe.distractor.%' OR place LIKE 'judge.probe.distractor.%' THEN 'distractor' END,
        model_version = CASE WHEN instr(content, ',"model_version":"') > 0 THEN substr(substr(content, instr(content, ',"model_version":"') + 18, 200) || '"', 1, instr(substr(content, instr(content, ',"model_version":"') + 18, 200) || '"', '"') - 1) END
     WHERE "job" = NEW."job" AND "position" = NEW."position" AND "variant" = NEW."variant" AND "run" = NEW."run" AND "place" = NEW."place"; END;
CREATE TRIGGER fill_trials_0003 AFTER INSERT ON trials FOR EACH ROW WHEN (NEW.detail LIKE '%"probe_failed":true%') BEGIN UPDATE trials SET probe_failed = true WHERE "job" = NEW."job" AND "position" = NEW."position" AND "variant" = NEW."variant" AND "run" = NEW."run"; END;
CREATE TABLE baseline_items (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	schedule INTEGER NOT NULL,
	baseline INTEGER NOT NULL,
	job INTEGER NOT NULL,
	position INTEGER NOT NULL,
	id TEXT NOT NULL,
	cluster BIGINT NOT NULL,
	fingerprint BIGINT NOT NULL,
	trials TEXT NOT NULL, task TEXT,
	CONSTRAINT fk_baseline_items_schedule FOREIGN KEY(schedule) REFERENCES schedules ("key") ON DELETE CASCADE
);
CREATE INDEX ix_baseline_items_schedule_key ON baseline_items (schedule, "key");
CREATE INDEX ix_calls_job_kind_variant_model_version ON calls (job, kind, variant, model_version);
CREATE TABLE sweeps (
	"key" INTEGER NOT NULL,
	swept_at DOUBLE NOT NULL,
	CONSTRAINT pk_sweeps PRIMARY KEY ("key")
);
CREATE TABLE charges (
	job INTEGER NOT NULL,
	writer BIGINT NOT NULL,
	variant SMALLINT NOT NULL,
	part TEXT NOT NULL,
	budget_version INTEGER NOT NULL,
	spent_usd DOUBLE NOT NULL,
	unconfirmed_usd DOUBLE NOT NULL,
	tokens DOUBLE NOT NULL,
	calls DOUBLE NOT NULL,
	unpriced BOOLEAN NOT NULL,
	CONSTRAINT pk_charges PRIMARY KEY (job, writer, variant, part),
	CONSTRAINT fk_charges_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE TABLE cap_holds (
	holder BIGINT NOT NULL,
	project TEXT NOT NULL,
	drawn DOUBLE NOT NULL,
	metered DOUBLE NOT NULL,
	renewed_at DOUBLE NOT NULL,
	CONSTRAINT pk_cap_holds PRIMARY KEY (holder)
);
CREATE INDEX ix_cap_holds_project ON cap_holds (project);
CREATE TABLE scores (
	job INTEGER NOT NULL,
	position INTEGER NOT NULL,
	variant SMALLINT NOT NULL,
	run SMALLINT NOT NULL,
	numbers BLOB NOT NULL,
	CONSTRAINT pk_scores PRIMARY KEY (job, position, variant, run),
	CONSTRAINT fk_scores_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE TABLE labels (
	job INTEGER NOT NULL,
	position INTEGER NOT NULL,
	variant SMALLINT NOT NULL,
	run SMALLINT NOT NULL,
	metric TEXT NOT NULL,
	score DOUBLE,
	CONSTRAINT pk_labels PRIMARY KEY (job, position, variant, run, metric),
	CONSTRAINT fk_labels_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE TABLE batch_jobs (
	job INTEGER NOT NULL,
	fence INTEGER NOT NULL,
	leased_until DOUBLE NOT NULL,
	due_at DOUBLE,
	has_results BOOLEAN NOT NULL,
	sent_at DOUBLE,
	down_since DOUBLE,
	full_since DOUBLE,
	max_lines INTEGER,
	CONSTRAINT pk_batch_jobs PRIMARY KEY (job),
	CONSTRAINT fk_batch_jobs_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE TABLE batches (
	job INTEGER NOT NULL,
	token TEXT NOT NULL,
	model TEXT NOT NULL,
	origin TEXT NOT NULL,
	lines INTEGER NOT NULL,
	held_usd DOUBLE NOT NULL,
	budget_version INTEGER NOT NULL,
	created_at DOUBLE NOT NULL,
	id TEXT,
	absent_since DOUBLE,
	cancelling BOOLEAN NOT NULL,
	CONSTRAINT pk_batches PRIMARY KEY (job, token),
	CONSTRAINT fk_batches_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE TABLE batch_calls (
	job INTEGER NOT NULL,
	id TEXT NOT NULL,
	position INTEGER NOT NULL,
	variant SMALLINT NOT NULL,
	run SMALLINT NOT NULL,
	place TEXT NOT NULL,
	digest BLOB NOT NULL,
	kind TEXT NOT NULL,
	probe TEXT,
	model TEXT NOT NULL,
	usd DOUBLE NOT NULL,
	tokens DOUBLE NOT NULL,
	faults INTEGER NOT NULL,
	token TEXT,
	request TEXT NOT NULL,
	CONSTRAINT pk_batch_calls PRIMARY KEY (job, id),
	CONSTRAINT fk_batch_calls_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE CASCADE
);
CREATE INDEX ix_batch_calls_job_token_position_id ON batch_calls (job, token, position, id);
CREATE INDEX ix_jobs_suite ON jobs (suite);
CREATE TABLE dataset_versions (
	project TEXT NOT NULL,
	name TEXT NOT NULL,
	version INTEGER NOT NULL,
	upload INTEGER,
	summary TEXT NOT NULL,
	CONSTRAINT pk_dataset_versions PRIMARY KEY (project, name, version),
	CONSTRAINT fk_dataset_versions_upload FOREIGN KEY(upload) REFERENCES uploads ("key")
);
CREATE TABLE schedule_pins (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	schedule INTEGER NOT NULL,
	job INTEGER,
	created_at DOUBLE NOT NULL,
	CONSTRAINT fk_schedule_pins_schedule FOREIGN KEY(schedule) REFERENCES schedules ("key") ON DELETE CASCADE,
	CONSTRAINT fk_schedule_pins_job FOREIGN KEY(job) REFERENCES jobs ("key") ON DELETE SET NULL
);
CREATE INDEX ix_schedule_pins_schedule_key ON schedule_pins (schedule, "key");
CREATE TABLE drafts (
	project TEXT NOT NULL,
	id TEXT NOT NULL,
	content TEXT NOT NULL,
	saved_at DOUBLE NOT NULL,
	CONSTRAINT pk_drafts PRIMARY KEY (project, id)
);
CREATE INDEX ix_drafts_saved_at ON drafts (saved_at);
