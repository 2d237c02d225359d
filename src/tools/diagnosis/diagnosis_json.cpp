#include "collbench/results/json_writer.hpp"
#include "collbench/tools/diagnosis/diagnosis.hpp"

namespace collbench {
namespace {

void write_verdict(JsonWriter& json, const Diagnosis& diagnosis) {
  json.objects("stragglers", diagnosis.stragglers, [&](const LateRank& late) {
    json.field("rank", late.rank);
    json.field("host", late.host);
    json.field("late_us", late.late_us);
    json.field("cost_us", late.cost_us);
    json.field("late_calls", late.late_calls);
    json.field("calls", late.calls);
    json.field_if(diagnosis.steps > 0, "late_steps", late.late_steps);
    json.field_if_any("activity", late.activity);
    json.field_if(!late.activity.empty(), "activity_us", late.activity_us);
  });
  json.objects("findings", diagnosis.findings, [&](const JobFinding& finding) {
    json.field("kind", finding.kind);
    json.field("cost_us", finding.cost_us);
    json.field("summary", finding.summary);
    json.field("remedy", finding.remedy);
  });
}

void write_tables(JsonWriter& json, const Diagnosis& diagnosis) {
  const bool has_waits = diagnosis.is_timed && diagnosis.ranks.size() > 1;
  const bool has_exposure = diagnosis.is_timed && diagnosis.has_compute;
  json.objects("ranks", diagnosis.ranks, [&](const RankUsage& rank) {
    json.field("rank", rank.rank);
    json.field("host", rank.host);
    json.field("file", rank.path);
    json.field("calls", rank.calls);
    json.field_if(diagnosis.is_timed, "comm_us", rank.comm_us);
    json.field_if(has_waits, "wait_us", rank.wait_us);
    json.field_if(has_waits && diagnosis.missing_ranks.empty(), "transfer_us", rank.transfer_us);
    json.field_if(has_exposure, "exposed_us", rank.exposed_us);
    json.field_if(has_exposure && rank.comm_us > 0, "overlap_pct", rank.overlap_pct());
  });
  json.objects("calls", diagnosis.kinds, [&](const CallKind& kind) {
    json.field("name", kind.text());
    json.field("collective", kind.example.name());
    json.field("bytes", kind.bytes);
    json.field_if(kind.ranks > 0, "ranks", kind.ranks);
    json.field("per_step", kind.per_step());
    json.field_if(kind.example.is_timed, "time_us", kind.time_us);
    json.field_if(kind.is_split, "wait_us", kind.wait_us);
    json.field_if(kind.is_split, "transfer_us", kind.time_us - kind.wait_us);
    json.field_if(kind.is_split, "alone_us", kind.alone_us());
    json.field("busbw_GBps", kind.busbw());
    json.field("expected_us", kind.expected_us);
  });
}

void write_timeline(JsonWriter& json, const JobTimeline& timeline) {
  const auto write_spans = [&](std::string_view key, const std::vector<Span>& spans) {
    std::vector<double> edges;
    for (const Span span : spans) {
      edges.insert(edges.end(),
                   {std::round(10 * span.start_us) / 10, std::round(10 * span.end_us) / 10});
    }
    json.field(key, edges);
  };
  json.field("steps", timeline.steps);
  json.field("length_us", timeline.length_us);
  json.objects("ranks", timeline.rows, [&](const TimelineRow& row) {
    json.field("rank", row.rank);
    json.field("host", row.host);
    write_spans("compute_us", row.compute);
    write_spans("wait_us", row.wait);
    write_spans("transfer_us", row.transfer);
    write_spans("unsplit_us", row.unsplit);
  });
}

}  // namespace

std::string diagnosis_json(const Diagnosis& diagnosis) {
  std::string text;
  JsonWriter json(appending_to(text));
  json.document([&] {
    json.field("collbench_diagnosis", 1);
    json.field_if(diagnosis.job_ranks > 0, "job_ranks", diagnosis.job_ranks);
    json.field("missing_ranks", diagnosis.missing_ranks);
    json.field("steps", diagnosis.steps);
    json.field_if(diagnosis.is_timed, "step_us", diagnosis.step_us);
    write_verdict(json, diagnosis);
    write_tables(json, diagnosis);
    json.field("notes", diagnosis.notes);
    json.field("warnings", diagnosis.warnings);
    json.field("timeline", [&] { write_timeline(json, diagnosis.timeline); });
  });
  return text;
}

}  // namespace collbench
