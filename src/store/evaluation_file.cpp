#include "store/evaluation_file.h"

namespace helmholtz {

std::vector<fs::path> evaluations_in(const fs::path& run_folder) {
  return files_in(run_folder / "evaluations", ".h5");
}

void write_evaluation(const fs::path& path, const StoredEvaluation& evaluation) {
  make_folder(path.parent_path());
  replace_file(path, [&](const fs::path& temporary) {
    hdf5::write(temporary, [&](const hdf5::Node& root) {
      root.set_integer("format_version", kFormatVersion);
      root.set("subject", evaluation.subject);
      root.set_integer("step", evaluation.step);
      write_tally(root.add_group("progress"), evaluation.progress);
      write_figures(root.add_group("results"), evaluation.figures);
    });
  });
}

std::optional<StoredEvaluation> read_evaluation(const fs::path& path) {
  try {
    const auto root = hdf5::Node::open(path);
    check_format(root, path);
    return StoredEvaluation{root.text("subject"), uint64_t(root.integer("step")),
                            read_tally(root["progress"]), read_figures(root["results"])};
  } catch (const NewerFormat&) {
    throw;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace helmholtz
