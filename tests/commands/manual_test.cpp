#include "core/text.h"
#include "experiment/options.h"
#include "tests/support/program.h"

namespace helmholtz {
namespace {

using Manual = InScratch;

// Blocks marked "sh" are quick and run here, in order. Those marked "shell" need a cluster, outside
// data or minutes.
TEST_F(Manual, HasQuickCommandsThatWork) {
  size_t blocks = 0;
  for (const fs::path& page : files_in(source_file("docs"), ".md")) {
    const std::vector<std::string> parts = split(read_file(page), "```sh\n");
    for (size_t p = 1; p < parts.size(); ++p, ++blocks) {
      succeed(fmt::format("set -e; mkdir -p {0}; cd {0}\n{1}", page.stem().string(),
                          split(parts[p], "```")[0]));
    }
  }
  EXPECT_GE(blocks, 6);
}

TEST_F(Manual, NamesEveryOption) {
  const std::string page = read_file(source_file("docs/options.md"));
  const std::string help = succeed("helmholtz train --help");
  for (const std::string& name : option_names()) {
    EXPECT_THAT(page, testing::HasSubstr("`--" + name + "`"));
    EXPECT_THAT(help, testing::HasSubstr("  --" + name + " "));
  }
}

}  // namespace
}  // namespace helmholtz
