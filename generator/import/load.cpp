#include "import/load.h"

#include "checkpoint/checkpoint.h"
#include "support/mapped_file.h"
#include "support/text.h"

namespace ingot {

Model load_model(const LoadOptions &options)
{
    LoadOptions named = options;
    if (named.prefix.empty())
        named.prefix = identifier(std::filesystem::weakly_canonical(options.path).stem().string());
    if (is_checkpoint(options.path))
        return import_checkpoint(named);
    Model model{read_source(options.path)};
    if (!options.params.empty())
        model.params = MappedFile(options.params).bytes();
    return model;
}

} // namespace ingot
