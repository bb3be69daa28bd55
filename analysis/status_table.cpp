#include "analysis/status_table.h"

#include <cmath>

#include "core/numbers.h"

namespace helmholtz {

Table status_table(const Survey& survey, Format format) {
  Table table;
  for (const RunRecord& run : survey.runs) {
    const Progress& progress = run.progress;
    const double left = progress.seconds_left();
    const Figure latest = progress.latest.value_or(Figure{"", "", kNotANumber});
    const bool for_people = format == Format::table;
    const StudyVariant& variant = survey.study.variants[run.variant];
    table.add_row(
        {{"variant", for_people && variant.label() == label_of({}) ? "" : variant.label()},
         {"seed", survey.study.seeds.empty() ? Cell() : Cell(run.seed)},
         {"state", std::string(name_of(run.state))},
         {"step", progress.done},
         {"steps", progress.total},
         {"figure", latest.key()},
         {"value", latest.value},
         for_people ? Cells::value_type("left", std::isnan(left) ? "" : format_duration(left))
                    : Cells::value_type("seconds_left", left),
         {"remark", run.remark},
         {"folder", for_people ? "" : run.file.parent_path().string()}});
    if (for_people) continue;
    table.set(table.rows.size() - 1, "cpu_seconds", run.cpu_seconds);
    table.set(table.rows.size() - 1, "wall_seconds", run.wall_seconds);
  }
  return table;
}

}  // namespace helmholtz
