#include "store/ensembles.h"

#include "formats/checksum.h"
#include "store/evaluation_file.h"

namespace helmholtz {

std::vector<fs::path> members_of(const Survey& survey, size_t variant) {
  std::vector<fs::path> files;
  for (const RunRecord& run : survey.runs_of(variant)) {
    if (!has_ended(run.state)) return {};
    if (run.state == RunState::finished) files.push_back(run.file);
  }
  return files;
}

uint32_t checksum_of_members(const std::vector<uint32_t>& checksums) {
  return checksum(bytes_of(checksums));
}

std::map<std::string, Measured> current_ensembles(const Survey& survey, size_t variant) {
  const fs::path folder = survey.folder / survey.study.variants[variant].folder;
  if (!survey.is_study || evaluations_in(folder).empty()) return {};
  const std::vector<fs::path> members = members_of(survey, variant);
  if (members.empty()) return {};
  const auto checksum_for = [&](Parameters which) {
    std::vector<uint32_t> checksums(members.size());
    std::ranges::transform(members, checksums.begin(),
                           [&](const fs::path& file) { return RunFile(file).checksum(which); });
    return checksum_of_members(checksums);
  };
  std::map<std::string, Measured> current;
  for (const auto& [name, stored] :
       current_evaluations(folder, checksum_for, RunFile(members[0]).identity()))
    current[name] = {stored.figures, stored.basis};
  return current;
}

}  // namespace helmholtz
