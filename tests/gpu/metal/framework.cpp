// The Metal framework, as answers to the messages that the emitted host sends. A kernel is the function
// of that name in this program. It can touch only the buffers that its encoder was told of.

#include <algorithm>
#include <cstdarg>
#include <cstring>
#include <dlfcn.h>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#define MODEL_ONLY
#include "metal_stdlib"
#include "objc/runtime.h"

extern "C" void __asan_poison_memory_region(const volatile void *, size_t);
extern "C" void __asan_unpoison_memory_region(const volatile void *, size_t);

using Kernel = void (*)(const void *, float *, uint3, uint3, uint3);

/// Any object. A command buffer is its own encoder, and a function its own pipeline.
struct objc_object {
    std::string kind, text;
    std::vector<char> bytes;
    Kernel function = nullptr;
    size_t shared_bytes = 0;
    std::set<id> used;
    std::vector<std::function<void()>> work;
    bool ended = false, committed = false;
};

namespace {

using model::require;

struct Size {
    ulong width, height, depth;
};

std::set<id> buffers;
std::vector<std::vector<std::unique_ptr<objc_object>>> pools;

id create(const std::string &kind, const std::string &text = "") { return new objc_object{kind, text}; }

id autoreleased(id object)
{
    require(!pools.empty(), "there is no autorelease pool");
    return pools.back().emplace_back(object).get();
}

uintptr_t word(const void *pointer) { return reinterpret_cast<uintptr_t>(pointer); }

void run(const objc_object &state, Size grid, Size group)
{
    const auto narrow = [](ulong size) { return static_cast<unsigned>(size); };
    for (id buffer : buffers)
        if (state.used.count(buffer) == 0)
            __asan_poison_memory_region(buffer->bytes.data(), buffer->bytes.size());
    model::launch({narrow(grid.width), narrow(grid.height), narrow(grid.depth)}, narrow(group.width),
                  state.shared_bytes, [&] {
                      state.function(state.bytes.data(), shared_memory, model::thread_index,
                                     model::group_size, model::group_index);
                  });
    for (id buffer : buffers)
        __asan_unpoison_memory_region(buffer->bytes.data(), buffer->bytes.size());
}

uintptr_t to_device(const std::string &message, va_list arguments)
{
    if (message == "supportsFamily:")
        return 1;
    if (message == "maxBufferLength")
        return uintptr_t{1} << 32;
    if (message == "newCommandQueue")
        return word(create("queue"));
    if (message == "newLibraryWithSource:options:error:") {
        require(va_arg(arguments, id)->text.find("<metal_stdlib>") != std::string::npos,
                "the source is not Metal");
        require(va_arg(arguments, id)->text == "exact", "fast math is on");
        return word(create("library"));
    }
    if (message == "newComputePipelineStateWithFunction:error:")
        return word(new objc_object(*va_arg(arguments, id)));
    require(message == "newBufferWithLength:options:", message.c_str());
    if (model::has_fault(buffers.empty() ? "memory" : "more memory"))
        return 0;
    id buffer = *buffers.insert(create("buffer")).first;
    buffer->bytes.assign(va_arg(arguments, ulong), -1);
    return word(buffer);
}

void to_encoder(id self, const std::string &message, va_list arguments)
{
    require(!self->ended, "the encoder has ended");
    if (message == "setComputePipelineState:") {
        self->function = va_arg(arguments, id)->function;
    } else if (message == "useResource:usage:") {
        self->used.insert(va_arg(arguments, id));
    } else if (message == "setBytes:length:atIndex:") {
        const char *bytes = va_arg(arguments, const char *);
        self->bytes.assign(bytes, bytes + va_arg(arguments, ulong));
    } else if (message == "setThreadgroupMemoryLength:atIndex:") {
        self->shared_bytes = va_arg(arguments, ulong);
        require(self->shared_bytes % 16 == 0 && self->shared_bytes <= 32768,
                "threadgroup memory has a bad length");
    } else if (message == "dispatchThreadgroups:threadsPerThreadgroup:") {
        const Size grid = va_arg(arguments, Size);
        const Size group = va_arg(arguments, Size);
        const objc_object state{"", "", self->bytes, self->function, self->shared_bytes, self->used};
        self->work.emplace_back([=] { run(state, grid, group); });
    } else {
        require(message == "endEncoding", message.c_str());
        self->ended = true;
    }
}

uintptr_t to_commands(id self, const std::string &message, va_list arguments)
{
    if (message == "status")
        return self->work.empty() && !model::has_fault("launch") ? 4 : 5;
    if (message == "commit") {
        require(self->ended, "the encoder has not ended");
        self->committed = true;
    } else if (message == "waitUntilCompleted") {
        require(self->committed, "the commands were not committed");
        for (const auto &work : self->work)
            work();
        self->work.clear();
    } else if (message != "computeCommandEncoder") {
        to_encoder(self, message, arguments);
    }
    return word(self);
}

uintptr_t answer(id self, const std::string &message, va_list arguments)
{
    if (message == "release" || message == "drain") {
        if (self->kind == "NSAutoreleasePool")
            pools.pop_back();
        buffers.erase(self);
        delete self;
        return 0;
    }
    if (self->kind == "device")
        return to_device(message, arguments);
    if (self->kind == "commands")
        return to_commands(self, message, arguments);
    if (self->kind == "buffer" && (message == "contents" || message == "gpuAddress"))
        return word(self->bytes.data());
    if (self->kind == "queue" && message == "commandBuffer")
        return word(autoreleased(create("commands")));
    if (self->kind == "NSString" && message == "stringWithUTF8String:")
        return word(autoreleased(create("string", va_arg(arguments, const char *))));
    if (self->kind == "MTLCompileOptions" && message == "setFastMathEnabled:") {
        self->text = (va_arg(arguments, int) & 255) != 0 ? "fast" : "exact";
        return 0;
    }
    if (self->kind == "library" && message == "newFunctionWithName:") {
        id function = create("function");
        function->function =
            reinterpret_cast<Kernel>(dlsym(RTLD_DEFAULT, va_arg(arguments, id)->text.c_str()));
        require(function->function != nullptr, "there is no such kernel");
        return word(function);
    }
    require(message == "new", message.c_str());
    if (self->kind == "NSAutoreleasePool")
        pools.emplace_back();
    return word(create(self->kind));
}

} // namespace

extern "C" uintptr_t objc_msgSend(id self, SEL selector, ...)
{
    va_list arguments;
    va_start(arguments, selector);
    const uintptr_t result =
        self == nullptr ? 0 : answer(self, reinterpret_cast<const char *>(selector), arguments);
    va_end(arguments);
    return result;
}

extern "C" id MTLCreateSystemDefaultDevice()
{
    return model::has_fault("device") ? nullptr : create("device");
}
SEL sel_registerName(const char *name) { return reinterpret_cast<SEL>(name); }

Class objc_getClass(const char *name)
{
    static std::map<std::string, objc_object> classes;
    classes[name].kind = name;
    return reinterpret_cast<Class>(&classes[name]);
}

void metal::simdgroup_multiply_accumulate(simdgroup_float8x8 &d, simdgroup_float8x8 a, simdgroup_float8x8 b,
                                          simdgroup_float8x8 c)
{
    struct Operands {
        simdgroup_float8x8 a, b;
    };
    const model::Exchange<Operands> all({a, b});
    const unsigned row = model::lane() / 4;
    for (unsigned i = 0; i < 2; i++)
        for (unsigned k = 0; k < 8; k++)
            c.mine[i] += all[4 * row + k / 2].a.mine[k % 2] * all[4 * k + model::lane() % 4].b.mine[i];
    d = c;
}
