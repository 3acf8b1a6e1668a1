#include "checkpoint/json.h"

#include "checkpoint/bounds.h"
#include "import/file_kind.h"
#include "support/files.h"
#include "support/mapped_file.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

namespace ingot {
namespace {

using enum Json::Kind;

/// Takes the parser's events, so that the limits hold before the memory is spent.
class Builder : public nlohmann::json_sax<nlohmann::json> {
public:
    bool null() override { return add(Null, "null"); }
    bool boolean(bool value) override { return add(Boolean, value ? "true" : "false"); }
    bool number_integer(number_integer_t value) override { return add(Number, std::to_string(value)); }
    bool number_unsigned(number_unsigned_t value) override { return add(Number, std::to_string(value)); }
    bool number_float(number_float_t /*value*/, const string_t &text) override { return add(Number, text); }
    bool string(string_t &text) override { return add(String, text); }
    bool binary(binary_t & /*value*/) override { return false; }
    bool start_object(size_t /*count*/) override { return open(Object); }
    bool start_array(size_t /*count*/) override { return open(Array); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }

    bool key(string_t &text) override
    {
        key_ = text;
        return true;
    }

    bool parse_error(size_t position, const string_t & /*token*/,
                     const nlohmann::json::exception & /*error*/) override
    {
        fail("the JSON is damaged or cut short at byte {}", position);
    }

    Json result() { return std::move(open_.front().children.front()); }

private:
    Json make(Json::Kind kind, std::string text)
    {
        if (++values_ > limits::json_values)
            fail("the JSON has more values than the limit of {}", limits::json_values);
        constexpr size_t inherited_bytes = 64;
        const Json &parent = open_.back();
        return {parent.kind == Array ? parent.name.substr(0, inherited_bytes) : key_, kind, std::move(text)};
    }

    bool add(Json::Kind kind, std::string text)
    {
        open_.back().children.push_back(make(kind, std::move(text)));
        return true;
    }

    bool open(Json::Kind kind)
    {
        if (std::ssize(open_) > limits::nesting)
            fail("the JSON is nested deeper than the limit of {}", limits::nesting);
        open_.push_back(make(kind, ""));
        return true;
    }

    bool close()
    {
        open_[open_.size() - 2].children.push_back(std::move(open_.back()));
        open_.pop_back();
        return true;
    }

    std::vector<Json> open_ = {{"the top level", Array}};
    std::string key_;
    Int values_ = 0;
};

const Json &expect(const Json &value, Json::Kind kind, const char *wanted)
{
    if (value.kind != kind)
        fail("{} should be {}", in_quotes(value.name), wanted);
    return value;
}

} // namespace

const Json *Json::find(std::string_view key) const
{
    const auto found = std::ranges::find(members().rbegin(), members().rend(), key, &Json::name);
    return found == children.rend() || found->kind == Null ? nullptr : &*found;
}

const Json &Json::at(std::string_view key) const
{
    const Json *member = find(key);
    if (member == nullptr)
        fail("{} lacks '{}'", in_quotes(name), key);
    return *member;
}

bool Json::flag(std::string_view key, bool fallback) const
{
    const Json *member = find(key);
    return member == nullptr ? fallback : expect(*member, Boolean, "true or false").text == "true";
}

Int Json::integer() const
{
    const std::optional<Int> value = whole_number(text);
    if (kind != Number || !value)
        fail("{} should be a whole number below 2^63", in_quotes(name));
    return *value;
}

const std::string &Json::string() const { return expect(*this, String, "a string").text; }
const std::vector<Json> &Json::items() const { return expect(*this, Array, "an array").children; }
const std::vector<Json> &Json::members() const { return expect(*this, Object, "an object").children; }

Json parse_json(std::string_view text)
{
    Builder builder;
    nlohmann::json::sax_parse(text, &builder, nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
    return builder.result();
}

Json read_json(const std::filesystem::path &path)
{
    const MappedFile file(path);
    return in_file(path, [&] {
        if (explain_wrong_kind(file.bytes()))
            fail_as_wrong_kind(file.bytes(), "JSON");
        if (std::ssize(file.bytes()) > limits::json_bytes)
            fail("this file is larger than the limit of {} MiB", limits::json_bytes / mib);
        Json json = parse_json(decode_text(std::string(file.bytes())));
        expect(json, Object, "an object");
        return json;
    });
}

} // namespace ingot
