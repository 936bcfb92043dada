import { armed, button, expect, field, heading, hold, open, openAhead, rows, test, view } from "../site.js";

test("twenty mixed items are cleared with no mouse", async ({ page, site }) => {
  test.slow();
  for (let round = 0; round < 4; round++) {
    await site.draft(`Accept ${round}`, "Blue");
    await site.draft(`Edit ${round}`, "Blue");
    await site.mail(`Question ${round}`, "Which one is in stock?");
    await site.mail(`Notice ${round}`, "The drill is at noon.");
    await site.mail(`Meeting ${round}`, `Could we meet on ${4 + round} March 2098 at 2pm?`);
  }
  await open(page, site, "/");
  const on = async (subject, ...keys) => {
    await expect(heading(page)).toHaveText(subject);
    await armed(page);
    for (const key of keys) await (key.startsWith("=") ? page.keyboard.type(key.slice(1)) : page.keyboard.press(key));
  };
  for (let round = 0; round < 4; round++) {
    await on(`Accept ${round}`, "Control+Enter");
    await on(`Edit ${round}`, "e", "Control+a", "=Green, I think", "Control+Enter");
    await expect(button(page, "Answer").locator("kbd")).toHaveText("R");
    await on(`Question ${round}`, "r", "=Red");
    await expect(button(page, "Answer").locator("kbd")).toHaveText("Ctrl ↵");
    await page.keyboard.press("Control+Enter");
    await expect(field(page, "Message")).toHaveValue(/Red/);
    await on(`Question ${round}`, "Control+Enter");
    await on(`Notice ${round}`, round % 2 ? "i" : "Control+Enter");
    await on(`Meeting ${round}`, ...[["i"], ["h", "1"], ["h", "Enter"], ["Control+Enter"]][round]);
  }
  await expect(field(page, "Message")).toHaveValue(/works for me/);
  await on("Meeting 3", "Meta+Enter");
  await expect(page.getByText("Nothing needs your review")).toBeVisible();
  await expect(view(page, "Snoozed")).toContainText("2");
  const said = (await site.sent(14)).map((mail) => mail.data.match(/Blue|Green|Red|VEVENT|works/)[0]);
  expect(said.sort().join(" ")).toBe(
    `${["Blue", "Green", "Red"].map((word) => `${word} `.repeat(4)).join("")}VEVENT works`,
  );
});

test("keys that outrun the server or a closing palette select the rows that were meant", async ({ page, site }) => {
  for (const subject of ["One", "Two", "Three"]) await site.mail(subject, "The drill is at noon.");
  const release = await hold(page, "**/ui/*");
  await open(page, site, "/");
  await page.keyboard.press("Control+k");
  await expect(page.locator("dialog[open] input")).toBeFocused();
  for (const key of ["Escape", "x", "j", "j", "x"]) await page.keyboard.press(key);
  release();
  await expect(heading(page)).toHaveText("Three");
  await expect(page.locator("li:has(.pick :checked) .subject")).toHaveText(["One", "Three"]);
});

test.describe("without waiting for the server", () => {
  test.beforeEach(async ({ page, site }) => {
    for (const subject of ["One", "Two", "Three"]) await site.draft(subject, "Blue");
    await openAhead(page, site);
  });

  test("neighbours open, and a decision advances", async ({ page, site }) => {
    const release = await hold(page, "**/ui/*");
    for (const [key, subject] of [
      ["j", "Two"],
      ["j", "Three"],
      ["k", "Two"],
    ]) {
      await page.keyboard.press(key);
      await expect(heading(page)).toHaveText(subject);
    }
    await armed(page);
    await page.keyboard.press("Control+Enter");
    await expect(heading(page)).toHaveText("Three");
    await expect(rows(page)).toHaveCount(2);
    release();
    expect((await site.sent(1))[0].data).toContain("Re: Two");
  });

  test("a held send key decides one item", async ({ page, site }) => {
    await page.keyboard.down("Control");
    for (let repeat = 0; repeat < 5; repeat++) {
      await page.keyboard.down("Enter");
      await armed(page);
    }
    await site.sent(1);
    await expect(heading(page)).toHaveText("Two");
    expect((await site.api("/interrupts")).total).toBe(2);
  });

  test("a refused item comes back with the reason and the text", async ({ page }) => {
    await field(page, "Message").fill("My words");
    await field(page, "Subject").fill("");
    const release = await hold(page, "**/ui/act");
    await page.keyboard.press("Control+Enter");
    await expect(heading(page)).toHaveText("Two");
    release();
    await expect(page.getByText("Subject: must not be empty")).toBeVisible();
    await expect(field(page, "Message")).toHaveValue("My words");
    await expect(rows(page)).toContainText(["One", "Two", "Three"]);
  });

  test("a refusal does not take the page from someone who is typing", async ({ page, site }) => {
    await field(page, "Message").fill("My words");
    const release = await hold(page, "**/ui/act");
    await page.keyboard.press("Control+Enter");
    await expect(heading(page)).toHaveText("Two");
    await field(page, "Message").fill("At work");
    await site.decide((await site.api("/interrupts")).items[0].thread_id, { type: "ignore" });
    release();
    await expect(page.locator(".banners")).toContainText(
      "“One” came back. This is already decided. Script ignored the reply.",
    );
    await expect(field(page, "Message")).toBeFocused();
    await page.getByRole("link", { name: "Open it", exact: true }).click();
    await expect(field(page, "Message")).toHaveValue("My words");
  });

  test("selected rows are ignored or snoozed together, undone together, and never sent together", async ({
    page,
    site,
  }) => {
    for (const key of ["x", "j", "j", "x"]) await page.keyboard.press(key);
    await expect(page.locator(".bulk").getByRole("button")).toHaveText(["All", "None", "Snooze…", /Ignore/]);
    await expect(button(page, "Ignore these")).toBeEnabled();
    await page.keyboard.press("i");
    await expect(page.locator(".toast")).toContainText("Ignored 2 items");
    await expect(rows(page)).toContainText(["Two"]);
    await page.keyboard.press("z");
    await expect(rows(page)).toHaveCount(3);

    await page.keyboard.press("x");
    await button(page, "All").click();
    for (const key of ["h", "3"]) await page.keyboard.press(key);
    await expect(page.locator(".toast")).toContainText("Snoozed 3 items until Mon");
    await view(page, "Snoozed").click();
    await button(page, "Wake now").click();
    await expect(view(page, "Needs review")).toHaveAttribute("aria-current");
    await expect(rows(page)).toHaveCount(1);
    expect(site.received()).toEqual([]);
  });

  test("the palette runs what the page allows, and help can turn single keys off", async ({ page }) => {
    const run = async (words) => {
      await page.keyboard.press("Control+k");
      await page.keyboard.type(words);
      await page.keyboard.press("Enter");
    };
    await run("working day");
    await expect(field(page, "Search")).toHaveValue("working day");
    await page.goBack();
    await expect(field(page, "Search")).toHaveValue("");
    await run("newest");
    await expect(rows(page)).toContainText(["Three", "Two", "One"]);
    await armed(page);
    await run("ignore");
    await expect(rows(page)).toHaveCount(2);
    await run("two");
    await expect(rows(page)).toHaveCount(1);

    await page.keyboard.press("?");
    await page.keyboard.press("i");
    await field(page, "Use single keys").uncheck();
    for (const key of ["Escape", "i", "x"]) await page.keyboard.press(key);
    await run("go done");
    await expect(rows(page)).toHaveCount(1);
  });

  test("undo takes back the decision that it followed, though another comes before the answer", async ({ page }) => {
    const release = await hold(page, "**/ui/act");
    for (const key of ["i", "z"]) await page.keyboard.press(key);
    await expect(heading(page)).toHaveText("Two");
    await armed(page);
    await page.keyboard.press("i");
    await expect(heading(page)).toHaveText("Three");
    release();
    await expect(rows(page)).toContainText(["One", "Three"]);
  });

  test("the send key works after a click on a row, and saved feedback takes no keys", async ({ page, site }) => {
    for (const key of ["r", "m", "Escape", "j", "k"]) await page.keyboard.press(key);
    await expect(field(page, "Feedback")).toBeVisible();
    await expect(field(page, "Feedback")).not.toBeFocused();
    await rows(page).last().click();
    await expect(heading(page)).toHaveText("Three");
    await armed(page);
    await page.keyboard.press("Control+Enter");
    expect((await site.sent(1))[0].data).toContain("Re: Three");
  });

  test("a key does nothing while an input method is composing", async ({ page }) => {
    for (const init of [{ key: "i" }, { key: "Enter", ctrlKey: true }]) {
      await page.dispatchEvent("body", "keydown", { ...init, isComposing: true });
    }
    await page.dispatchEvent("body", "keydown", { key: "j" });
    await expect(heading(page)).toHaveText("Two");
    await expect(rows(page)).toHaveCount(3);
  });
});
