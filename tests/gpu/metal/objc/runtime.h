#pragma once

// As much of the Objective-C runtime as the emitted host uses.

using id = struct objc_object *;
using Class = struct objc_class *;
using SEL = const struct objc_selector *;
using BOOL = bool;

extern "C" Class objc_getClass(const char *name);
extern "C" SEL sel_registerName(const char *name);
