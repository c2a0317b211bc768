# html.c embeds these.
$(BUILD)/user/render/html.o $(BUILD)/sanitized/user/render/html.o: user/render/page.css user/render/timeline.js
